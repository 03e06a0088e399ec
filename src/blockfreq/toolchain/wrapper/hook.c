/* Preloaded into a build, this starts blockfreq's wrapper wherever a compiler was to start:
 *
 *     [$BLOCKFREQ_RELAY] $BLOCKFREQ_PYTHON -IS $BLOCKFREQ_WRAPPER PROGRAM ARGUMENTS...
 *
 * It runs between vfork and exec, so it must not allocate. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <unistd.h>

typedef char *const Words[];
typedef int Exec(const char *, Words, Words);
typedef int Spawn(pid_t *, const char *, const posix_spawn_file_actions_t *,
                  const posix_spawnattr_t *, Words, Words);

static const char *const TOOLS[] = {"cc", "c++", "gcc",    "g++",     "clang",  "clang++", "rustc",
                                    "ar", "as",  "ccache", "sccache", "distcc", "icecc"};
enum { OUR_WORDS = 6 }; /* with the null pointer that ends a command */

static Exec *real_execve, *real_execvpe;
static Spawn *real_spawn, *real_spawnp;

__attribute__((constructor)) static void find_real_functions(void) {
    real_execve = (Exec *)dlsym(RTLD_NEXT, "execve");
    real_execvpe = (Exec *)dlsym(RTLD_NEXT, "execvpe");
    real_spawn = (Spawn *)dlsym(RTLD_NEXT, "posix_spawn");
    real_spawnp = (Spawn *)dlsym(RTLD_NEXT, "posix_spawnp");
}

/* Whether a path ends in [PREFIX-]TOOL[-VERSION]. The wrapper takes the closer look. */
static int names_tool(const char *path) {
    const char *end = path + strlen(path), *version = end, *start;
    while (version > path && strchr("0123456789.", version[-1])) version--;
    if (version > path && version < end && version[-1] == '-') end = version - 1;
    for (start = end; start > path && start[-1] != '-' && start[-1] != '/';) start--;
    for (size_t i = 0; i < sizeof TOOLS / sizeof *TOOLS; i++)
        if (strlen(TOOLS[i]) == (size_t)(end - start) && !memcmp(TOOLS[i], start, end - start))
            return 1;
    return 0;
}

/* A script may add flags, and will start the real compiler itself. A file that is not there must
 * fail as usual, since its caller may be trying each folder of PATH. */
static int is_binary(const char *path) {
    char start[4];
    int file = access(path, X_OK) ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return 0;
    int is_elf = read(file, start, 4) == 4 && !memcmp(start, "\177ELF", 4);
    close(file);
    return is_elf;
}

static char *look_up(Words environment, const char *prefix) {
    for (; environment && *environment; environment++)
        if (!strncmp(*environment, prefix, strlen(prefix))) return *environment + strlen(prefix);
    return NULL;
}

/* Return the most words that the wrapper's command takes, or 1 if this program is to be left alone. */
static size_t room_for(const char *path, Words words, Words environment) {
    size_t count = 0;
    if (!real_execve) find_real_functions(); /* another library's constructor got here first */
    if (!words || !words[0] || !names_tool(path)) return 1;
    if (!look_up(environment, "BLOCKFREQ_PYTHON=")) return 1;
    if (!look_up(environment, "BLOCKFREQ_WRAPPER=")) return 1;
    if (strchr(path, '/') && !is_binary(path)) return 1;
    while (words[count + 1]) count++;
    return OUR_WORDS + count;
}

/* Fill `ours` with the wrapper's command, and return the program that it starts with. */
static char *wrap(char **ours, const char *path, Words words, Words environment) {
    char **next = ours, *relay = look_up(environment, "BLOCKFREQ_RELAY=");
    if (relay && !access(relay, X_OK)) *next++ = relay; /* a daemon may outlive the session */
    *next++ = look_up(environment, "BLOCKFREQ_PYTHON=");
    *next++ = "-IS";
    *next++ = look_up(environment, "BLOCKFREQ_WRAPPER=");
    *next++ = (char *)path;
    while ((*next++ = *++words)) continue;
    return ours[0];
}

static int execute(Exec **real, const char *path, Words words, Words environment) {
    size_t room = room_for(path, words, environment);
    char *ours[room];
    if (room == 1) return (*real)(path, words, environment);
    return real_execve(wrap(ours, path, words, environment), ours, environment);
}

static int spawn(Spawn **real, pid_t *child, const char *path,
                 const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,
                 Words words, Words environment) {
    size_t room = room_for(path, words, environment);
    char *ours[room];
    if (room == 1) return (*real)(child, path, actions, attributes, words, environment);
    path = wrap(ours, path, words, environment);
    return real_spawn(child, path, actions, attributes, ours, environment);
}

int execv(const char *path, Words words) { return execute(&real_execve, path, words, environ); }

int execvp(const char *name, Words words) { return execute(&real_execvpe, name, words, environ); }

int execve(const char *path, Words words, Words environment) {
    return execute(&real_execve, path, words, environment);
}

int execvpe(const char *name, Words words, Words environment) {
    return execute(&real_execvpe, name, words, environment);
}

int posix_spawn(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes, Words words, Words environment) {
    return spawn(&real_spawn, child, path, actions, attributes, words, environment);
}

int posix_spawnp(pid_t *child, const char *name, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, Words words, Words environment) {
    return spawn(&real_spawnp, child, name, actions, attributes, words, environment);
}
