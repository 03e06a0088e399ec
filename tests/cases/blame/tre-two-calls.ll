; blockfreq blame tre-two-calls.ll --passes 'default<O2>'
; @walk is entered 1,000 times, 450 of them by its tail call. That call becomes a jump, which leaves
; 550 entries. LLVM 22 keeps 1,000 unless the pipeline is that of -fprofile-use.
declare void @visit(i32)
define void @walk(i32 %n) !prof !0 {
entry:
  %leaf = icmp eq i32 %n, 0
  br i1 %leaf, label %done, label %more, !prof !1
more:
  %m = sub i32 %n, 1
  call void @walk(i32 %m)
  call void @visit(i32 %n)
  call void @walk(i32 %m)
  ret void
done:
  ret void
}
!0 = !{!"function_entry_count", i64 1000}
!1 = !{!"branch_weights", i32 550, i32 450}
