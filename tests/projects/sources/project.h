extern const int weights[10]; /* generated */
extern const int bonus;       /* in assembly */

int digit_sum(int number);
int is_round(int number);
int clamp_narrow(int number);
int clamp_wide(int number);
