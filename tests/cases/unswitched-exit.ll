; Half of the calls leave at once, and the rest take 100 trips. simple-loop-unswitch moves the test
; out of the loop with its weights per trip, 1:100, so @early seems to run once in 101 calls.
declare void @body(i32)
declare void @early()
define void @f(i1 %stop) !prof !0 {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %work ]
  br i1 %stop, label %quit, label %work, !prof !1
work:
  call void @body(i32 %i)
  %next = add i32 %i, 1
  %go = icmp ult i32 %next, 100
  br i1 %go, label %loop, label %out, !prof !2
quit:
  call void @early()
  ret void
out:
  ret void
}
!0 = !{!"function_entry_count", i64 1000}
!1 = !{!"branch_weights", i32 500, i32 50000}
!2 = !{!"branch_weights", i32 49500, i32 500}
