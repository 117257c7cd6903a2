/* A history is a seed and a list of turns, such as 7,m8,c3,t20. The state of the file after each step follows from it.
 * A turn is a letter and a number of steps. Each step ends in a flush, or in a close, as the last of a turn always does.
 *
 *   m   a mix of everything
 *   f   the same, with flushes only
 *   c   cuts: it only deletes and shrinks, so that stock often leaves the file's length as it was
 *   s   the same, with shrinks only, for which stock needs no space at all
 *   t   small changes to deep chunk indexes
 *   h   small changes to strings, attributes and links, with flushes only
 *
 *   histories HISTORY take FILE
 *       Checks the file and takes the last turn, alone or under mpiexec. The first turn creates the file.
 *   histories HISTORY record FILE
 *       The same, but it prints the number of steps that are safe, at the start and after each step.
 *   histories HISTORY check FILE
 *       Checks that the file is as of the last step.
 *   histories HISTORY judge
 *       Reads lines of "FILE SAFE". Each object must be as of step SAFE or the next. Then it edits the file, checks
 *       everything once more, and prints "sound". "FILE SAFE again" goes on with a file that a judge has edited.
 *
 * With TRACE=1 it prints each operation.
 */
#include "histories.h"

int main(int argc, char **argv)
{
    /* After a failed check the file must stay as it is, and stock crashes if it cleans up within an iteration. */
    H5dont_atexit();
    EXPECT(argc >= 3);
    const char *role = argv[2];
    int last_turn = 0, steps = read_history(argv[1], &last_turn);
    if (!strcmp(role, "judge")) {
        judge_files(steps);
        return 0;
    }
    bool only_checks = !strcmp(role, "check"), is_recorded = !strcmp(role, "record");
    EXPECT(argc == 4 && (only_checks || is_recorded || !strcmp(role, "take")));
    while (model.step < (only_checks ? steps : last_turn)) take_step();

    start_job();
    job = (Job){.path = argv[3], .is_live = true, .is_recorded = is_recorded};
    if (only_checks) {
        open_file(H5F_ACC_RDONLY, 0);
        verify_file();
        close_file();
    } else {
        announce();
        while (model.step < steps) take_step();
    }
    return finish_job();
}
