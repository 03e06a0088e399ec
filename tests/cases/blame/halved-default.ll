; blockfreq blame halved-default.ll --passes simplifycfg
; `c == 10 || c == 13 || c == 133` holds in 40 + 20 + 10 of 1,000 calls, as the last branch says.
; SimplifyCFG makes 133 a case of the switch, and gives it half of the default's 940. @newline goes
; from 0.07 to 0.53.
declare void @newline()
define void @f(i32 %c) !prof !0 {
entry:
  switch i32 %c, label %last [ i32 10, label %join
                               i32 13, label %join ], !prof !1
last:
  %rare = icmp eq i32 %c, 133
  br label %join
join:
  %found = phi i1 [ true, %entry ], [ true, %entry ], [ %rare, %last ]
  br i1 %found, label %line, label %out, !prof !2
line:
  call void @newline()
  br label %out
out:
  ret void
}
!0 = !{!"function_entry_count", i64 1000}
!1 = !{!"branch_weights", i32 940, i32 40, i32 20}
!2 = !{!"branch_weights", i32 70, i32 930}
