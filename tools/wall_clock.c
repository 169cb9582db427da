/* Preloaded, it puts the wall clock off by the seconds in the file that WALL_CLOCK_OFFSET names.
   Debian 12's libfaketime cannot serve: Python 3.11's time.sleep fails under it. */
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static __thread __attribute__((tls_model("initial-exec"))) long offset, has_yielded;

/* Wine's Sleep reads the wall clock, yields, and reads it again for what is left. A jump in between
   would make it sleep for hours, as Windows' does not. So that reading keeps the last offset. */
int sched_yield(void) {
    has_yielded = 1;
    return syscall(SYS_sched_yield);
}

int clock_gettime(clockid_t clock, struct timespec *now) {
    int result = syscall(SYS_clock_gettime, clock, now);
    const char *path = getenv("WALL_CLOCK_OFFSET");
    if (result == 0 && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE) && path) {
        if (!has_yielded) {
            char text[32] = {0};
            int file = open(path, O_RDONLY | O_CLOEXEC);
            if (read(file, text, sizeof text - 1) > 0) offset = atol(text);
            close(file);
        }
        has_yielded = 0;
        now->tv_sec += offset;
    }
    return result;
}

int gettimeofday(struct timeval *result, void *zone) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    *result = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
    return 0;
}

time_t time(time_t *result) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    if (result) *result = now.tv_sec;
    return now.tv_sec;
}
