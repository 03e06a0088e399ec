#include <stdio.h>
#include <stdlib.h>

#include "project.h"

int main(int count, char **words) {
    int total = 0;
    for (int i = atoi(words[count - 1]); i > 0; i--)
        total += digit_sum(i);
    printf("%d\n", total);
}
