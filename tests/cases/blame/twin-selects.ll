; blockfreq blame twin-selects.ll --passes gvn
; Two equal selects both take their first arm in 900 of 1,000 calls. GVN keeps one, and drops its
; weights though they agree, so 0.9 becomes a guess of 0.5.
declare void @use(i32)
define void @f(i1 %t, i32 %x, i32 %y) !prof !0 {
entry:
  %first = select i1 %t, i32 %x, i32 %y, !prof !1
  call void @use(i32 %first)
  %second = select i1 %t, i32 %x, i32 %y, !prof !1
  call void @use(i32 %second)
  ret void
}
!0 = !{!"function_entry_count", i64 1000}
!1 = !{!"branch_weights", i32 900, i32 100}
