; ModuleID = 'literals.bc'
source_filename = "literals"

module asm
    "a"
    "b"

@byte = global b8 3
@bytes = global <2 x b8> <b8 1, b8 -1>
@payload = global float +nan(0x5)

declare void @use(...)

define b32 @literals(b32 %x, float %y) {
  call void (...) @use(half 1.000980e+00, half 5.960460e-08, bfloat 1.007810e+00, float 1.000000e-01, float f0x3DFCD6EA, float 1.401300e-45, float -0.000000e+00)
  call void (...) @use(double f0x3FBF9ADD3746F65F, x86_fp80 f0x3FFBFCD6E9BA37B2F800, fp128 f0x40009000000000000000000000000001, ppc_fp128 f0x3C000000000000013FBF9ADD3746F65F)
  call void (...) @use(double +inf, float -inf, double -qnan, float +nan(0x5), b8 7, i32 1)
  %odd = fcmp oeq float %y, +snan(0x1)
  br i1 %odd, label %yes, label %no

yes:                                              ; preds = %0
  ret b32 7

no:                                               ; preds = %0
  ret b32 %x
}
