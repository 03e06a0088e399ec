/* Linked into each captured program and shared library, this sends its counts to the session.
 *
 * The counters live in a file that all the program's processes map, which LLVM calls continuous
 * mode. With atomic increments that is exact whatever happens: threads, fork, exec, _exit, or any
 * signal. That mode has no value profiles, which hold the targets of indirect calls, so a process
 * that exits normally writes those to a second file.
 *
 * In $BLOCKFREQ_COUNTS, a program with the id ID leaves:
 *     ID.ran           empty, and locked for as long as one of its processes lives
 *     ID.counters-*    a raw profile without values
 *     ID.values-*      raw profiles, with zeros in place of the counts above
 *     ID.slot*         empty; the process that makes one has the values of that number to itself
 */

#ifdef WITHOUT_LIBC /* nothing is sent, and these only let the program link */
#pragma GCC visibility push(hidden)
void __llvm_profile_instrument_target(void) {}
void __llvm_profile_instrument_memop(void) {}
#else

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#pragma GCC visibility push(hidden)
char *__llvm_profile_begin_counters(void);
char *__llvm_profile_end_counters(void);
void __llvm_profile_set_filename(const char *);
void __llvm_profile_reset_counters(void);
void __llvm_profile_disable_continuous_mode(void);
int __llvm_profile_dump(void);
#pragma GCC visibility pop

/* LLVM records a call's target by address, which the next process may not share. So this many
 * processes get a file each, and only the rest add their values to one. */
enum { SEPARATE_PROCESSES = 32, PATH_SIZE = 4096, SUFFIX_SIZE = 64 };

/* The wrapper overwrites this in its copy of the object. */
static char volatile program_id[] = "????????????????????????";
static char prefix[PATH_SIZE]; /* of our files */
static int is_counting;

static const char *file_named(const char *suffix) {
    static char path[PATH_SIZE + SUFFIX_SIZE];
    snprintf(path, sizeof path, "%s.%s", prefix, suffix);
    return path;
}

/* The mapping keeps the lock, so the program sees no descriptor of ours. */
static int mark_as_running(void) {
    int file = open(file_named("ran"), O_RDWR | O_CREAT, 0666);
    if (file < 0 && errno == EACCES)
        fputs("blockfreq: this user may not write to .blockfreq, so nothing is counted. Start "
              "`blockfreq run` itself as this user\n", stderr);
    if (file < 0) return 0;
    flock(file, LOCK_SH);
    (void)mmap(NULL, 1, PROT_NONE, MAP_SHARED, file, 0);
    close(file);
    return 1;
}

/* What was counted before now stays where it is, and is written with the values. LLVM would also
 * copy it into a new file, so it is hidden meanwhile. */
static void map_counters(char *counters, size_t size) {
    char *earlier = malloc(size);
    if (!earlier) abort();
    memcpy(earlier, counters, size);
    memset(counters, 0, size);
    __llvm_profile_set_filename(file_named("counters-%c%m"));
    memcpy(counters, earlier, size);
    free(earlier);
}

__attribute__((constructor(1))) static void start_counting(void) {
    const char *folder = getenv("BLOCKFREQ_COUNTS");
    char *counters = __llvm_profile_begin_counters();
    size_t size = __llvm_profile_end_counters() - counters;
    if (folder) {
        snprintf(prefix, sizeof prefix, "%s/%s", folder, (char *)program_id);
        is_counting = mark_as_running() && size && getenv("BLOCKFREQ_WORKLOAD");
    } else if (size) {
        fputs("blockfreq: this program was built with counters, and is slow. Start it with "
              "`blockfreq run`, or build it again without blockfreq\n", stderr);
        if (getenv("LLVM_PROFILE_FILE")) return;
    }
    if (!is_counting) {
        __llvm_profile_set_filename("/dev/null");
        return;
    }
    map_counters(counters, size);
    pthread_atfork(NULL, NULL, __llvm_profile_reset_counters); /* which spares the mapped ones */
}

static int take_slot(void) {
    char suffix[SUFFIX_SIZE];
    for (int slot = 0; slot < SEPARATE_PROCESSES; slot++) {
        snprintf(suffix, sizeof suffix, "slot%d", slot);
        int file = open(file_named(suffix), O_WRONLY | O_CREAT | O_EXCL, 0666);
        if (file >= 0) {
            close(file);
            return slot;
        }
    }
    return SEPARATE_PROCESSES;
}

__attribute__((destructor(1))) static void write_values(void) {
    char suffix[SUFFIX_SIZE];
    if (!is_counting) return;
    snprintf(suffix, sizeof suffix, "values-%d-%%m", take_slot());
    __llvm_profile_disable_continuous_mode();
    __llvm_profile_set_filename(file_named(suffix));
    __llvm_profile_dump();
}

#endif
