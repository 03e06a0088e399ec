#include "project.h"

int digit_sum(int number) {
    int sum = 0;
    for (; number; number /= 10) sum += weights[number % 10];
    return sum;
}
