#include <stdio.h>

static int weight_of(int digit) { return digit < 5 ? digit : 9 - digit; }

int main(int count, char **words) {
    FILE *file = fopen(words[count - 1], "w");
    fputs("const int weights[10] = {", file);
    for (int digit = 0; digit < 10; digit++) fprintf(file, "%d, ", weight_of(digit));
    fputs("};\nint generated(void) { return 1; }\n", file);
    return fclose(file);
}
