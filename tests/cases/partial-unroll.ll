; 400 trips exactly. Unrolled by 4, the latch keeps 399:1, so @body seems to run 1,600 times.
declare void @body(i32)
define void @f() !prof !0 {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @body(i32 %i)
  %next = add i32 %i, 1
  %go = icmp ult i32 %next, 400
  br i1 %go, label %loop, label %out, !prof !1, !llvm.loop !2
out:
  ret void
}
!0 = !{!"function_entry_count", i64 10}
!1 = !{!"branch_weights", i32 3990, i32 10}
!2 = distinct !{!2, !3}
!3 = !{!"llvm.loop.unroll.count", i32 4}
