; ModuleID = 'states.c'
source_filename = "states.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

module asm(target_features: "+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87", target_cpu: "x86-64")
    ".globl marker"
    "marker = 1"

@level = dso_local global float 0.000000e+00, align 4
@step = dso_local global ptr @odd, align 8

; Function Attrs: noinline nounwind uwtable
define dso_local void @even() local_unnamed_addr #0 {
entry:
  %0 = load volatile float, ptr @level, align 4, !tbaa !9
  %add = fadd float %0, f0x3DFCD6EA
  store volatile float %add, ptr @level, align 4, !tbaa !9
  ret void
}

; Function Attrs: noinline nounwind uwtable
define dso_local void @odd() #0 {
entry:
  %0 = load volatile float, ptr @level, align 4, !tbaa !9
  %cmp = fcmp ogt float %0, 9.000000e+00
  %cond = select i1 %cmp, float 0.000000e+00, float +inf
  store volatile float %cond, ptr @level, align 4, !tbaa !9
  ret void
}

; Function Attrs: nounwind uwtable
define dso_local i32 @main() local_unnamed_addr #1 {
entry:
  br label %for.cond

for.cond:                                         ; preds = %for.body, %entry
  %n.0 = phi i32 [ 0, %entry ], [ %inc, %for.body ]
  %cmp = icmp samesign ult i32 %n.0, 100
  br i1 %cmp, label %for.body, label %for.cond.cleanup

for.cond.cleanup:                                 ; preds = %for.cond
  ret i32 0

for.body:                                         ; preds = %for.cond
  %rem = urem i32 %n.0, 10
  call fastcc void @walk(i32 noundef %rem)
  %inc = add nuw nsw i32 %n.0, 1
  br label %for.cond, !llvm.loop !11
}

; Function Attrs: noinline nounwind uwtable
define internal fastcc void @walk(i32 noundef range(i32 -9, 10) %n) unnamed_addr #0 {
entry:
  %and = and i32 %n, 1
  %tobool.not = icmp eq i32 %and, 0
  br i1 %tobool.not, label %first, label %second

first:                                            ; preds = %second, %entry
  %n.addr.0 = phi i32 [ %dec3, %second ], [ %n, %entry ]
  call void @even()
  %dec = add nsw i32 %n.addr.0, -1
  %cmp = icmp slt i32 %n.addr.0, 1
  br i1 %cmp, label %if.end6, label %second

second:                                           ; preds = %first, %entry
  %n.addr.1 = phi i32 [ %n, %entry ], [ %dec, %first ]
  %0 = load volatile ptr, ptr @step, align 8, !tbaa !13
  call void %0() #2
  %dec3 = add nsw i32 %n.addr.1, -1
  %cmp4 = icmp sgt i32 %n.addr.1, 0
  br i1 %cmp4, label %first, label %if.end6

if.end6:                                          ; preds = %first, %second
  ret void
}

attributes #0 = { noinline nounwind uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { nounwind uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #2 = { nounwind }

!llvm.module.flags = !{!0, !1, !2}
!llvm.ident = !{!3}
!llvm.errno.tbaa = !{!4}

!0 = !{i32 8, !"PIC Level", i32 2}
!1 = !{i32 7, !"PIE Level", i32 2}
!2 = !{i32 7, !"uwtable", i32 2}
!3 = !{!"clang version 23.1.3"}
!4 = !{!5, !6, i64 0}
!5 = !{!"__libc_errno", !6, i64 0}
!6 = !{!"int", !7, i64 0}
!7 = !{!"omnipotent char", !8, i64 0}
!8 = !{!"Simple C/C++ TBAA"}
!9 = !{!10, !10, i64 0}
!10 = !{!"float", !7, i64 0}
!11 = distinct !{!11, !12}
!12 = !{!"llvm.loop.mustprogress"}
!13 = !{!14, !14, i64 0}
!14 = !{!"any pointer", !7, i64 0}
