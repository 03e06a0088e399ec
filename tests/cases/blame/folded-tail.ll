; blockfreq blame folded-tail.ll --passes loop-vectorize
; A loop of 1,000 trips is vectorised with no scalar remainder, so each lane's store is under a test
; that fails only past the end. The tests get no weights, and the store goes from 1,000 to 500.
target triple = "x86_64-unknown-linux-gnu"
define void @f(ptr %p, i64 %n) !prof !0 {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %to = getelementptr inbounds i64, ptr %p, i64 %i
  store i64 %i, ptr %to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %out, label %loop, !prof !1, !llvm.loop !2
out:
  ret void
}
!0 = !{!"function_entry_count", i64 10}
!1 = !{!"branch_weights", i32 10, i32 9990}
!2 = distinct !{!2, !{!"llvm.loop.vectorize.enable", i1 true}, !{!"llvm.loop.vectorize.width", i32 2},
  !{!"llvm.loop.vectorize.predicate.enable", i1 true}, !{!"llvm.loop.interleave.count", i32 1}}
