/* Stands before the wrapper's command, and saves the start of Python, which would add a third to
 * the time of compiling a small file:
 *
 *     relay PYTHON -IS WRAPPER PROGRAM ARGUMENTS...
 *
 * A fork of server.py makes the wrapper's decisions, and this process starts the tools. So those
 * have the files, limits and process group that the build meant for them. If no server answers, the
 * wrapper is started after all. server.py describes the messages. */

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PROGRAM = 4, FAILURE = 2 }; /* where the build's command starts; blockfreq's exit status */

/* Return a connection, or -1. Another user's server may not see our files. */
static int connect_to_server(void) {
    struct sockaddr_un address = {AF_UNIX};
    struct stat about;
    const char *session = getenv("BLOCKFREQ_SESSION");
    int folder = session ? open(session, O_PATH | O_CLOEXEC) : -1;
    int server = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    sprintf(address.sun_path, "/proc/self/fd/%d/socket", folder); /* the true path may not fit */
    if (stat(address.sun_path, &about) || about.st_uid != geteuid()) return -1;
    return connect(server, (struct sockaddr *)&address, sizeof address) ? -1 : server;
}

static void send_list(int server, char **words) {
    char *text;
    size_t size, count = 0;
    FILE *list = open_memstream(&text, &size);
    while (words[count]) count++;
    fprintf(list, "%zu%c", count, 0);
    for (; *words; words++) fprintf(list, "%s%c", *words, 0);
    fclose(list);
    send(server, text, size, MSG_NOSIGNAL); /* a failure shows when we next receive */
}

static char *receive_word(FILE *replies) {
    char *word = NULL;
    size_t size = 0;
    return getdelim(&word, &size, 0, replies) > 0 && !feof(replies) ? word : NULL;
}

/* Return words that end in a null pointer, or NULL if the server is gone. */
static char **receive_list(FILE *replies) {
    char *count = receive_word(replies);
    char **words = count ? calloc(atoi(count) + 1, sizeof *words) : NULL;
    for (int i = 0; words && i < atoi(count); i++)
        if (!(words[i] = receive_word(replies))) return NULL;
    return words;
}

static int complain(const char *program, const char *cause) {
    fprintf(stderr, "blockfreq: error: %s: %s\n", program, cause);
    return FAILURE;
}

static int become(char **command, char **environment) {
    execvpe(command[0], command, environment);
    return complain(command[0], strerror(errno));
}

/* Return a tool's status as a shell would. */
static int run(char **command, char **environment) {
    int status;
    signal(SIGCHLD, SIG_DFL); /* if the build ignores it, there is no status to wait for */
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM); /* a build that stops us means to stop its compiler */
        _exit(become(command, environment));
    }
    if (child < 0 || waitpid(child, &status, 0) < 0) return complain(command[0], strerror(errno));
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int main(int count, char **words) {
    char *directory = getcwd(NULL, 0), **order, **environment, status[16];
    int server = connect_to_server(), has_begun = 0;
    if (server < 0 || !directory) return become(words + 1, environ);
    send_list(server, (char *[]){directory, NULL});
    send_list(server, words + PROGRAM);
    send_list(server, environ);

    FILE *replies = fdopen(server, "r");
    while ((order = receive_list(replies)) && (environment = receive_list(replies))) {
        if (!strcmp(order[0], "become")) return become(order + 1, environment);
        if (!strcmp(order[0], "exit")) {
            fputs(order[2], stderr);
            return atoi(order[1]);
        }
        has_begun = 1;
        sprintf(status, "%d", run(order + 1, environment));
        send_list(server, (char *[]){status, NULL});
    }
    return has_begun ? complain(words[PROGRAM], "the wrapper died") : become(words + 1, environ);
}
