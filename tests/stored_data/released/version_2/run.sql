BEGIN TRANSACTION;
CREATE TABLE events (
    time REAL NOT NULL, process TEXT NOT NULL, attempt INTEGER NOT NULL,
    state TEXT NOT NULL, detail TEXT NOT NULL);
INSERT INTO "events" VALUES(1.79859608159844422338e+09,'server',0,'waiting','');
INSERT INTO "events" VALUES(1.7985960816048414707e+09,'server',1,'starting','');
INSERT INTO "events" VALUES(1.79859608159906864165e+09,'game-1@local',0,'waiting','');
INSERT INTO "events" VALUES(1.79859608159950900077e+09,'game-2@local',0,'waiting','');
INSERT INTO "events" VALUES(1.79859608176573276521e+09,'server',1,'running','');
INSERT INTO "events" VALUES(1.79859608176689863201e+09,'game-1@local',1,'starting','');
INSERT INTO "events" VALUES(1.79859608176730751986e+09,'game-2@local',1,'starting','');
INSERT INTO "events" VALUES(1.79859608179560494416e+09,'game-1@local',1,'running','');
INSERT INTO "events" VALUES(1.7985960817995719909e+09,'game-2@local',1,'running','');
INSERT INTO "events" VALUES(1.79859608323556542392e+09,'game-1@local',1,'waiting','ended with code 1: KeyError: ''level'' (client.py, line 18)');
INSERT INTO "events" VALUES(1.79859608323662590982e+09,'game-1@local',2,'starting','');
INSERT INTO "events" VALUES(1.79859608324870443342e+09,'game-1@local',2,'running','');
INSERT INTO "events" VALUES(1.79859617271080446249e+09,'game-1@local',2,'stopping','');
INSERT INTO "events" VALUES(1.79859617271140813832e+09,'game-2@local',1,'stopping','');
INSERT INTO "events" VALUES(1.79859617274253320699e+09,'game-1@local',2,'stopped','');
INSERT INTO "events" VALUES(1.79859617274891185763e+09,'game-2@local',1,'stopped','');
INSERT INTO "events" VALUES(1.79859617275779962546e+09,'server',1,'stopping','');
INSERT INTO "events" VALUES(1.79859617279616332058e+09,'server',1,'stopped','');
CREATE TABLE failures (
    fingerprint TEXT PRIMARY KEY,
    diagnosis TEXT NOT NULL,  -- a FailureView, as JSON
    text TEXT NOT NULL);
INSERT INTO "failures" VALUES('ccbf6d2d73922f43','{"raised": "RuntimeError", "root": "KeyError", "root_message": "''level''", "root_frame": {"file": "/fleets/small/client.py", "line": 18, "function": "<module>", "source": "{}[\"level\"]"}, "user_frame": {"file": "/fleets/small/client.py", "line": 18, "function": "<module>", "source": "{}[\"level\"]"}, "kind": null, "title": null, "restart_helps": null, "advice": null, "summary": "KeyError: ''level'' (client.py, line 18)", "fingerprint": "ccbf6d2d73922f43", "origin": "plain"}','Traceback (most recent call last):
  File "/fleets/small/client.py", line 18, in <module>
    {}["level"]
    ~~^^^^^^^^^
KeyError: ''level''

The above exception was the direct cause of the following exception:

Traceback (most recent call last):
  File "/fleets/small/client.py", line 20, in <module>
    raise RuntimeError("the game is gone") from error
RuntimeError: the game is gone');
CREATE TABLE outages (
    host TEXT NOT NULL, began REAL NOT NULL, ended REAL,
    resets INTEGER NOT NULL DEFAULT 0);
CREATE TABLE points (
    id INTEGER PRIMARY KEY, series INTEGER NOT NULL REFERENCES series,
    step INTEGER NOT NULL, value REAL, time REAL NOT NULL, attempt INTEGER NOT NULL);
INSERT INTO "points" VALUES(1,1,100,10.0,1798596081.752,1);
INSERT INTO "points" VALUES(2,2,100,1.0,1798596081.752,1);
INSERT INTO "points" VALUES(3,1,200,20.0,1798596081.752,1);
INSERT INTO "points" VALUES(4,2,200,0.5,1798596081.752,1);
INSERT INTO "points" VALUES(5,1,300,30.0,1798596081.752,1);
INSERT INTO "points" VALUES(6,2,300,3.33333333333333314829e-01,1798596081.752,1);
CREATE TABLE processes (
    name TEXT PRIMARY KEY, role TEXT NOT NULL, host TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'waiting', detail TEXT NOT NULL DEFAULT '',
    attempt INTEGER NOT NULL DEFAULT 0);
INSERT INTO "processes" VALUES('server','server','local','stopped','',1);
INSERT INTO "processes" VALUES('game-1@local','client','local','stopped','',2);
INSERT INTO "processes" VALUES('game-2@local','client','local','stopped','',1);
CREATE TABLE run (
    fleet_file TEXT NOT NULL, name TEXT NOT NULL, fresh INTEGER NOT NULL,
    auto_restart INTEGER NOT NULL, started REAL NOT NULL, ended REAL, outcome TEXT);
INSERT INTO "run" VALUES('/fleets/small/fleet.toml','small',0,1,1.79859608119918227197e+09,1.79859617281476831434e+09,'stopped');
CREATE TABLE series (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, source TEXT NOT NULL,
    step INTEGER NOT NULL, value REAL,  -- of its latest point
    UNIQUE (name, source));
INSERT INTO "series" VALUES(1,'reward','server',300,30.0);
INSERT INTO "series" VALUES(2,'bc_loss','server',300,3.33333333333333314829e-01);
CREATE TABLE sightings (
    fingerprint TEXT NOT NULL, process TEXT NOT NULL,
    count INTEGER NOT NULL, first REAL NOT NULL, last REAL NOT NULL,
    PRIMARY KEY (fingerprint, process));
INSERT INTO "sightings" VALUES('ccbf6d2d73922f43','game-1@local',1,1.7985960832157108784e+09,1.7985960832157108784e+09);
CREATE TABLE spools (
    process TEXT NOT NULL, name TEXT NOT NULL,
    stored INTEGER NOT NULL,  -- how much of it is in here
    PRIMARY KEY (process, name));
INSERT INTO "spools" VALUES('server','reports',372);
INSERT INTO "spools" VALUES('game-1@local','events',2336);
INSERT INTO "spools" VALUES('game-2@local','events',635);
INSERT INTO "spools" VALUES('server','events',637);
CREATE TABLE troubles (
    time REAL NOT NULL, process TEXT NOT NULL, attempt INTEGER NOT NULL, action TEXT NOT NULL,
    "trigger" TEXT NOT NULL, summary TEXT NOT NULL, fault TEXT NOT NULL, fingerprint TEXT,
    kind TEXT, advice TEXT, server_away INTEGER NOT NULL);
INSERT INTO "troubles" VALUES(1.79859608323556542392e+09,'game-1@local',1,'restarted','exit','ended with code 1: KeyError: ''level'' (client.py, line 18)','unknown','ccbf6d2d73922f43',NULL,NULL,0);
COMMIT;
PRAGMA user_version = 2;
