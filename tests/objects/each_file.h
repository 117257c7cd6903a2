/* Loading the libraries takes longer than most files do, so one run serves many. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* Runs `job` on each file in a process of its own, adding what it prints, and how it ended, to FILE.txt. */
static inline int each_file(char **names, int (*job)(const char *))
{
    char log[4096];
    for (int status; *names; names++) {
        snprintf(log, sizeof log, "%s.txt", *names);
        if (!freopen(log, "a", stdout)) return 1;
        if (fork() == 0) exit(job(*names));
        if (wait(&status) < 0) return 1;
        if (status) printf("\nended with status %d\n", status);
    }
    return 0;
}
