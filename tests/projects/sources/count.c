#include <stdio.h>
#include <stdlib.h>

#include "project.h"

int main(int count, char **words) {
    int total = bonus;
    for (int i = atoi(words[count - 1]); i > 0; i--)
        total += digit_sum(clamp_wide(i)) + is_round(i) + clamp_narrow(i);
    printf("%d\n", total);
}
