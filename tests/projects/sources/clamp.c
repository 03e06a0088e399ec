#include "project.h"

#ifdef WIDE
int clamp_wide(int number) { return number > 900 ? 900 : number; }
#else
int clamp_narrow(int number) { return number > 100 ? 100 : number; }
#endif
