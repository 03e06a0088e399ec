; blockfreq blame swapped-select.ll --passes instcombine
; Right: %x is positive 0.1 of the time. The pass inverts the test and swaps the arms, but not the
; weights, so that becomes 0.9: distorted.
define i16 @f(double %x) !prof !0 {
  %is_low = fcmp ule double %x, 0.0
  %whole = fptosi double %x to i16
  %clamped = select i1 %is_low, i16 0, i16 %whole, !prof !1
  ret i16 %clamped
}
!0 = !{!"function_entry_count", i64 1000}
!1 = !{!"branch_weights", i32 90, i32 10}
