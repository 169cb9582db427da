BEGIN TRANSACTION;
CREATE TABLE events (
    time REAL NOT NULL, process TEXT NOT NULL, attempt INTEGER NOT NULL,
    state TEXT NOT NULL, detail TEXT NOT NULL);
INSERT INTO "events" VALUES(1.79820946767388653757e+09,'game-1@local',0,'waiting','');
INSERT INTO "events" VALUES(1.79820946768225264555e+09,'game-1@local',1,'starting','');
INSERT INTO "events" VALUES(1.79820946774848651884e+09,'game-1@local',1,'running','');
INSERT INTO "events" VALUES(1.79820946821567130089e+09,'game-1@local',1,'waiting','ended with code 1: RuntimeError: the game is gone (client.py, line 4)');
INSERT INTO "events" VALUES(1.79820946823022150993e+09,'game-1@local',2,'starting','');
INSERT INTO "events" VALUES(1.7982094682582297325e+09,'game-1@local',2,'running','');
CREATE TABLE points (
    id INTEGER PRIMARY KEY, series INTEGER NOT NULL REFERENCES series,
    step INTEGER NOT NULL, value REAL, time REAL NOT NULL, attempt INTEGER NOT NULL);
INSERT INTO "points" VALUES(1,1,1,2.5,1798209468.088,1);
INSERT INTO "points" VALUES(2,2,1,2.5,1798209468.088,1);
INSERT INTO "points" VALUES(3,1,1,2.5,1798209468.543,2);
INSERT INTO "points" VALUES(4,2,1,2.5,1798209468.543,2);
CREATE TABLE processes (
    name TEXT PRIMARY KEY, role TEXT NOT NULL, host TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'waiting', detail TEXT NOT NULL DEFAULT '',
    attempt INTEGER NOT NULL DEFAULT 0);
INSERT INTO "processes" VALUES('game-1@local','client','local','running','',2);
CREATE TABLE run (
    fleet_file TEXT NOT NULL, name TEXT NOT NULL, fresh INTEGER NOT NULL,
    auto_restart INTEGER NOT NULL, started REAL NOT NULL, ended REAL, outcome TEXT);
INSERT INTO "run" VALUES('FOLDER/fleet.toml','old',0,1,1.79820946620770382882e+09,NULL,NULL);
CREATE TABLE series (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, source TEXT NOT NULL,
    step INTEGER NOT NULL, value REAL,  -- of its latest point
    UNIQUE (name, source));
INSERT INTO "series" VALUES(1,'reward/game-1@local','game-1@local',1,2.5);
INSERT INTO "series" VALUES(2,'reward','',1,2.5);
CREATE TABLE spools (
    process TEXT NOT NULL, name TEXT NOT NULL,
    stored INTEGER NOT NULL,  -- how much of it is in here
    PRIMARY KEY (process, name));
INSERT INTO "spools" VALUES('game-1@local','events',1046);
INSERT INTO "spools" VALUES('game-1@local','reports',200);
CREATE TABLE troubles (
    time REAL NOT NULL, process TEXT NOT NULL, attempt INTEGER NOT NULL, action TEXT NOT NULL,
    "trigger" TEXT NOT NULL, summary TEXT NOT NULL, fault TEXT NOT NULL, fingerprint TEXT,
    kind TEXT, advice TEXT, server_away INTEGER NOT NULL);
INSERT INTO "troubles" VALUES(1.79820946821567130089e+09,'game-1@local',1,'restarted','exit','ended with code 1: RuntimeError: the game is gone (client.py, line 4)','unknown','aa456daa96b828af',NULL,NULL,0);
COMMIT;
PRAGMA user_version = 1;
