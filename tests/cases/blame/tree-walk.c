// blockfreq blame tree-walk.c --run ''
// The second call becomes a loop. LoopRotate gives its guard 511 of 512 entries, where 256 pass it.
// LoopUnroll then peels a trip, and believes that the loop never runs, where it runs 255 times.
volatile int depth = 9, sink;
void walk(int n) { if (n) { walk(n - 1); sink = n; walk(n - 1); } }
int main(void) { walk(depth); }
