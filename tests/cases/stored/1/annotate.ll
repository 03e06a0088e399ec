; ModuleID = 'commas.c'
source_filename = "commas.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

@commas = internal global i32 0, align 4
@others = internal global i32 0, align 4

; Function Attrs: noinline nounwind uwtable
define dso_local void @scan(i32 noundef %c) local_unnamed_addr #0 !dbg !13 !prof !78 {
entry:
  %cmp = icmp eq i32 %c, 44, !dbg !16
  br i1 %cmp, label %if.then, label %if.else, !dbg !17, !prof !81

if.then:                                          ; preds = %entry
  call fastcc void @comma(), !dbg !19
  br label %if.end, !dbg !19

if.else:                                          ; preds = %entry
  call fastcc void @other(), !dbg !20
  br label %if.end

if.end:                                           ; preds = %if.else, %if.then
  ret void, !dbg !21
}

; Function Attrs: noinline nounwind uwtable
define internal fastcc void @comma() unnamed_addr #0 !dbg !22 !prof !82 {
entry:
  %0 = load volatile i32, ptr @commas, align 4, !dbg !23, !tbaa !9
  %inc = add nsw i32 %0, 1, !dbg !24
  store volatile i32 %inc, ptr @commas, align 4, !dbg !25, !tbaa !9
  ret void, !dbg !26
}

; Function Attrs: noinline nounwind uwtable
define internal fastcc void @other() unnamed_addr #0 !dbg !27 !prof !83 {
entry:
  %0 = load volatile i32, ptr @others, align 4, !dbg !28, !tbaa !9
  %inc = add nsw i32 %0, 1, !dbg !29
  store volatile i32 %inc, ptr @others, align 4, !dbg !30, !tbaa !9
  ret void, !dbg !31
}

; Function Attrs: nounwind uwtable
define dso_local i32 @main() local_unnamed_addr #1 !dbg !32 !prof !84 {
entry:
  %i = alloca i32, align 4
  call void @llvm.lifetime.start.p0(ptr nonnull %i), !dbg !33
  store volatile i32 0, ptr %i, align 4, !dbg !34, !tbaa !9
  br label %for.cond, !dbg !33

for.cond:                                         ; preds = %for.body, %entry
  %i.0.i.0. = load volatile i32, ptr %i, align 4, !dbg !35, !tbaa !9
  %cmp = icmp slt i32 %i.0.i.0., 1000, !dbg !36
  br i1 %cmp, label %for.body, label %for.cond.cleanup, !dbg !37, !prof !85

for.cond.cleanup:                                 ; preds = %for.cond
  call void @llvm.lifetime.end.p0(ptr nonnull %i), !dbg !38
  ret i32 0, !dbg !39

for.body:                                         ; preds = %for.cond
  %i.0.i.0.1 = load volatile i32, ptr %i, align 4, !dbg !40, !tbaa !9
  %rem = srem i32 %i.0.i.0.1, 10, !dbg !41
  %tobool.not = icmp eq i32 %rem, 0, !dbg !40
  %cond = select i1 %tobool.not, i32 120, i32 44, !dbg !40, !prof !86
  call void @scan(i32 noundef %cond), !dbg !42
  %i.0.i.0.2 = load volatile i32, ptr %i, align 4, !dbg !43, !tbaa !9
  %inc = add nsw i32 %i.0.i.0.2, 1, !dbg !44
  store volatile i32 %inc, ptr %i, align 4, !dbg !45, !tbaa !9
  br label %for.cond, !dbg !38, !llvm.loop !46

; uselistorder directives
  uselistorder ptr %i, { 2, 3, 4, 0, 5, 6, 1 }
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
declare void @llvm.lifetime.start.p0(ptr captures(none)) #2

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
declare void @llvm.lifetime.end.p0(ptr captures(none)) #2

attributes #0 = { noinline nounwind uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { nounwind uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #2 = { mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7, !77}
!llvm.ident = !{!8}
!llvm.errno.tbaa = !{!9}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, producer: "Debian clang version 22.1.8 (1~deb12u1)", isOptimized: true, runtimeVersion: 0, emissionKind: LineTablesOnly, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "commas.c", directory: ".", checksumkind: CSK_MD5, checksum: "33d3da904dfb5928e214e37e31e8dc80")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 8, !"PIC Level", i32 2}
!6 = !{i32 7, !"PIE Level", i32 2}
!7 = !{i32 7, !"uwtable", i32 2}
!8 = !{!"Debian clang version 22.1.8 (1~deb12u1)"}
!9 = !{!10, !10, i64 0}
!10 = !{!"int", !11, i64 0}
!11 = !{!"omnipotent char", !12, i64 0}
!12 = !{!"Simple C/C++ TBAA"}
!13 = distinct !DISubprogram(name: "scan", scope: !1, file: !1, line: 7, type: !14, scopeLine: 7, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, keyInstructions: true)
!14 = !DISubroutineType(types: !15)
!15 = !{}
!16 = !DILocation(line: 8, column: 26, scope: !13)
!17 = !DILocation(line: 8, column: 7, scope: !13, atomGroup: 1, atomRank: 1)
!18 = !{!"branch_weights", !"expected", i32 1, i32 2000}
!19 = !DILocation(line: 9, column: 5, scope: !13)
!20 = !DILocation(line: 11, column: 5, scope: !13)
!21 = !DILocation(line: 12, column: 1, scope: !13, atomGroup: 2, atomRank: 1)
!22 = distinct !DISubprogram(name: "comma", scope: !1, file: !1, line: 4, type: !14, scopeLine: 4, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagLocalToUnit | DISPFlagDefinition | DISPFlagOptimized, unit: !0, keyInstructions: true)
!23 = !DILocation(line: 4, column: 59, scope: !22)
!24 = !DILocation(line: 4, column: 59, scope: !22, atomGroup: 1, atomRank: 2)
!25 = !DILocation(line: 4, column: 59, scope: !22, atomGroup: 1, atomRank: 1)
!26 = !DILocation(line: 4, column: 63, scope: !22, atomGroup: 2, atomRank: 1)
!27 = distinct !DISubprogram(name: "other", scope: !1, file: !1, line: 5, type: !14, scopeLine: 5, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagLocalToUnit | DISPFlagDefinition | DISPFlagOptimized, unit: !0, keyInstructions: true)
!28 = !DILocation(line: 5, column: 59, scope: !27)
!29 = !DILocation(line: 5, column: 59, scope: !27, atomGroup: 1, atomRank: 2)
!30 = !DILocation(line: 5, column: 59, scope: !27, atomGroup: 1, atomRank: 1)
!31 = !DILocation(line: 5, column: 63, scope: !27, atomGroup: 2, atomRank: 1)
!32 = distinct !DISubprogram(name: "main", scope: !1, file: !1, line: 14, type: !14, scopeLine: 14, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, keyInstructions: true)
!33 = !DILocation(line: 15, column: 8, scope: !32)
!34 = !DILocation(line: 15, column: 21, scope: !32, atomGroup: 1, atomRank: 1)
!35 = !DILocation(line: 15, column: 28, scope: !32)
!36 = !DILocation(line: 15, column: 30, scope: !32, atomGroup: 2, atomRank: 1)
!37 = !DILocation(line: 15, column: 3, scope: !32, atomGroup: 3, atomRank: 1)
!38 = !DILocation(line: 15, column: 3, scope: !32)
!39 = !DILocation(line: 17, column: 1, scope: !32, atomGroup: 6, atomRank: 1)
!40 = !DILocation(line: 16, column: 10, scope: !32)
!41 = !DILocation(line: 16, column: 12, scope: !32)
!42 = !DILocation(line: 16, column: 5, scope: !32)
!43 = !DILocation(line: 15, column: 39, scope: !32)
!44 = !DILocation(line: 15, column: 39, scope: !32, atomGroup: 4, atomRank: 2)
!45 = !DILocation(line: 15, column: 39, scope: !32, atomGroup: 4, atomRank: 1)
!46 = distinct !{!46, !38, !47, !48}
!47 = !DILocation(line: 16, column: 28, scope: !32)
!48 = !{!"llvm.loop.mustprogress"}
!49 = !{!"ProfileFormat", !"InstrProf"}
!50 = !{!"TotalCount", i64 3101}
!51 = !{!"MaxCount", i64 1000}
!52 = !{!"MaxInternalCount", i64 900}
!53 = !{!"MaxFunctionCount", i64 1000}
!54 = !{!"NumCounts", i64 7}
!55 = !{!"NumFunctions", i64 4}
!56 = !{!"IsPartialProfile", i64 0}
!57 = !{!"PartialProfileRatio", double 0.000000e+00}
!58 = !{i32 10000, i64 1000, i32 1}
!59 = !{i32 100000, i64 1000, i32 1}
!60 = !{i32 200000, i64 1000, i32 1}
!61 = !{i32 300000, i64 1000, i32 1}
!62 = !{i32 400000, i64 900, i32 3}
!63 = !{i32 500000, i64 900, i32 3}
!64 = !{i32 600000, i64 900, i32 3}
!65 = !{i32 700000, i64 900, i32 3}
!66 = !{i32 800000, i64 900, i32 3}
!67 = !{i32 900000, i64 900, i32 3}
!68 = !{i32 950000, i64 100, i32 6}
!69 = !{i32 990000, i64 100, i32 6}
!70 = !{i32 999000, i64 100, i32 6}
!71 = !{i32 999900, i64 100, i32 6}
!72 = !{i32 999990, i64 100, i32 6}
!73 = !{i32 999999, i64 100, i32 6}
!74 = !{!58, !59, !60, !61, !62, !63, !64, !65, !66, !67, !68, !69, !70, !71, !72, !73}
!75 = !{!"DetailedSummary", !74}
!76 = !{!49, !50, !51, !52, !53, !54, !55, !56, !57, !75}
!77 = !{i32 1, !"ProfileSummary", !76}
!78 = !{!"function_entry_count", i64 1000}
!79 = !{!"branch_weights", !"expected", i32 1, i32 2000}
!80 = !{!"replaced_weights", !"scan", i32 0, !79}
!81 = !{!"branch_weights", i32 900, i32 100}
!82 = !{!"function_entry_count", i64 900}
!83 = !{!"function_entry_count", i64 100}
!84 = !{!"function_entry_count", i64 1}
!85 = !{!"branch_weights", i32 1000, i32 1}
!86 = !{!"branch_weights", i32 100, i32 900}
