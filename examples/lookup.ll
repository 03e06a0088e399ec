; Walk a linked list to the node with this key. A list that ends first is a fatal error.
declare i32 @strcmp(ptr, ptr)
declare void @abort() noreturn

define ptr @lookup(ptr %list, ptr %key) {
entry:
  %no.key = icmp eq ptr %key, null
  br i1 %no.key, label %done, label %walk

walk:
  %node = phi ptr [ %list, %entry ], [ %next, %compare ]
  %at.end = icmp eq ptr %node, null
  br i1 %at.end, label %fatal, label %compare

compare:
  %name = getelementptr i8, ptr %node, i64 8
  %order = call i32 @strcmp(ptr %name, ptr %key)
  %next = load ptr, ptr %node
  %found = icmp eq i32 %order, 0
  br i1 %found, label %done, label %walk

fatal:
  call void @abort()
  unreachable

done:
  %result = phi ptr [ null, %entry ], [ %node, %compare ]
  ret ptr %result
}
