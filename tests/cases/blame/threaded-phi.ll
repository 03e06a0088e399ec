; blockfreq blame threaded-phi.ll --passes simplifycfg
; `if (!p || !*p)`: 600 of 1,000 calls have no pointer, and 100 of the other 400 find a zero.
; SimplifyCFG sends the 600 straight to %empty, and leaves the weights of all 1,000 on the test that
; only the 400 still reach. @fill goes from 0.7 to 0.6 + 0.4 * 0.7 = 0.88.
declare void @fill()
define void @f(ptr %p) !prof !0 {
entry:
  %null = icmp eq ptr %p, null
  br i1 %null, label %join, label %read, !prof !1
read:
  %value = load i32, ptr %p
  %zero = icmp eq i32 %value, 0
  br label %join
join:
  %none = phi i1 [ true, %entry ], [ %zero, %read ]
  br i1 %none, label %empty, label %out, !prof !2
empty:
  call void @fill()
  br label %out
out:
  ret void
}
!0 = !{!"function_entry_count", i64 1000}
!1 = !{!"branch_weights", i32 600, i32 400}
!2 = !{!"branch_weights", i32 700, i32 300}
