; A search that mostly ends at its second exit. Of 1,000 calls, 300 run out and 700 find a match.
; loop-rotate takes the header's 100 exits for the number of entries: @probe goes from 0.8 to 1.08.
declare i1 @probe(i32)
define void @f(i32 %n) !prof !0 {
entry:
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %step ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %out, !prof !1
body:
  %found = call i1 @probe(i32 %i)
  br i1 %found, label %out, label %step, !prof !2
step:
  %next = add i32 %i, 1
  br label %head
out:
  ret void
}
!0 = !{!"function_entry_count", i64 1000}
!1 = !{!"branch_weights", i32 800, i32 300}
!2 = !{!"branch_weights", i32 700, i32 100}
