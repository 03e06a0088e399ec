#include <stdio.h>

#include "project.h"

int is_round(int number) {
    if (__builtin_expect(number % 10 != 0, 0)) {
        fflush(stdout);
        return 0;
    }
    return 1;
}
