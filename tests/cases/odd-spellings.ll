; Legal spellings that a reader of lines, or of well-known keywords alone, would get wrong.
source_filename = "odd {;.c"
%pair = type { i32, ptr }
$"com;dat" = comdat any
@text = private constant [12 x i8] c"define @x {;"
@table = global [2 x ptr] [ptr blockaddress(@jumps, %back), ptr null]
@other = alias void (), ptr @"quoted {name};"
declare void @die() noreturn
declare void @chill() #0
declare i32 @strcmp(ptr, ptr)
declare i32 @gives()
declare i32 @personality(...)
declare i32 @llvm.experimental.deoptimize.i32(...)

define void @"quoted {name};"() comdat($"com;dat") {
"a b;}":
  br i1 poison, label %"\78", label %"5"
x: br label %-1
-1: br label %$dollar
$dollar: br label %"caf\C3\A9 \22\\"
"caf\C3\A9 \22\\": ret void
"5": call void @die(i32 1) unreachable
}

define { i64, i64 } @0(i32, i32 %7, ptr) prefix { i32 } { i32 1 } personality ptr @personality
    !prof !{!"function_entry_count", i64 12}
{
  add i32 %0, 1                          ; takes %10, since the block is %9
  call i32 @gives()
  call void @chill()
  atomicrmw add ptr %8, i32 1 seq_cst
  store ptr getelementptr inbounds (i8, ptr @text, i64 1), ptr %8
  %20 = icmp samesign sgt i32 %11, -1
  br i1 %20, label %21, label %30
  invoke i32 @gives()
      to label %30
      unwind label %23
  landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %24
30:
  ret { i64, i64 } zeroinitializer
}

define i32 @keywords(i128 %store, ptr %br) {
  label: switch i128 %store, label %ret [
    i128 170141183460469231731687303715884105727, label %call
    i128 -1, label %call i128 2, label %unreachable ], !prof ! 0 ; br label %ret
  call:
    %cold = tail call i32 @strcmp(ptr %br, ptr @text)
    %void ; a comment
      = ; and another
      icmp eq i32 %cold, 5
    br i1 %void, label %ret, label %unreachable
  unreachable: /* ret i32 0 } */
    %again = call i32 (...) @llvm.experimental.deoptimize.i32() [ "deopt"(i32 1) ]
    ret i32 %again
  ret: ret i32 0
}

define void @jumps(ptr %to, i32 %x) {
entry:
  callbr void asm "jmp ${0:l}; }", "!i"() to label %back [label %out]
back:
  indirectbr ptr %to, [label %back, label %masked, label %out]
masked:
  %one = bitcast i32 1 to i32
  %low = icmp slt i32 %x, %one
  br i1 %low, label %back, label %wrong.type
wrong.type:
  call void @chill(i32 0)
  br label %out
out:
  ret void
  uselistorder label %back, { 2, 0, 3, 1 }
}

attributes #0 = { cold alignstack=16 "key"="}" }
!0 = !{!"branch_weights", !"expected", i32 -1, i32 7, i32 0, i32 5}
