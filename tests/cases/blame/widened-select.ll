; blockfreq blame widened-select.ll --passes instcombine
; The step is -1 in 900 of 1,000 calls. InstCombine moves the sext into the select's constants, and
; the new select has no weights, so 0.9 becomes a guess of 0.5.
target datalayout = "n32:64"
declare void @walk(i64)
define void @f(i32 %mode) !prof !0 {
entry:
  %flip = icmp eq i32 %mode, 0
  %step = select i1 %flip, i32 -1, i32 1, !prof !1
  %wide = sext i32 %step to i64
  call void @walk(i64 %wide)
  ret void
}
!0 = !{!"function_entry_count", i64 1000}
!1 = !{!"branch_weights", i32 900, i32 100}
