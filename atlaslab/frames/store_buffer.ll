; The store buffer is an array of %atlas.store, of which the first %count are in use.

; Hold back a store of %size bytes.
define internal void @atlas.hold(ptr %buffer, i64 %count, ptr %address, ptr %bytes, i64 %size) {
  %entry = getelementptr %atlas.store, ptr %buffer, i64 %count
  %one = insertvalue %atlas.store poison, ptr %address, 0
  %two = insertvalue %atlas.store %one, ptr %bytes, 1
  %all = insertvalue %atlas.store %two, i64 %size, 2
  store %atlas.store %all, ptr %entry
  ret void
}

; Read memory into %bytes, then lay over it the part of each held store that overlaps, in order.
define internal void @atlas.load(ptr %buffer, i64 %count, ptr %address, ptr %bytes, i64 %size) {
start:
  call void @llvm.memcpy.p0.p0.i64(ptr %bytes, ptr %address, i64 %size, i1 false)
  %from = ptrtoint ptr %address to i64
  br label %test
test:
  %index = phi i64 [ 0, %start ], [ %next, %compare ], [ %next, %overlay ]
  %more = icmp ult i64 %index, %count
  br i1 %more, label %compare, label %done
compare:
  %entry = getelementptr %atlas.store, ptr %buffer, i64 %index
  %held = load %atlas.store, ptr %entry
  %next = add i64 %index, 1
  %held.address = extractvalue %atlas.store %held, 0
  %held.bytes = extractvalue %atlas.store %held, 1
  %held.size = extractvalue %atlas.store %held, 2
  %held.from = ptrtoint ptr %held.address to i64
  ; Positions are counted from the start of the load.
  %begins = sub i64 %held.from, %from
  %ends = add i64 %begins, %held.size
  %before = icmp slt i64 %begins, 0
  %low = select i1 %before, i64 0, i64 %begins
  %beyond = icmp sgt i64 %ends, %size
  %high = select i1 %beyond, i64 %size, i64 %ends
  %overlaps = icmp slt i64 %low, %high
  br i1 %overlaps, label %overlay, label %test
overlay:
  %skipped = sub i64 %low, %begins
  %source = getelementptr i8, ptr %held.bytes, i64 %skipped
  %target = getelementptr i8, ptr %bytes, i64 %low
  %shared = sub i64 %high, %low
  call void @llvm.memcpy.p0.p0.i64(ptr %target, ptr %source, i64 %shared, i1 false)
  br label %test
done:
  ret void
}

; Write the held stores to memory, in order.
define internal void @atlas.commit(ptr %buffer, i64 %count) {
start:
  br label %test
test:
  %index = phi i64 [ 0, %start ], [ %next, %write ]
  %more = icmp ult i64 %index, %count
  br i1 %more, label %write, label %done
write:
  %entry = getelementptr %atlas.store, ptr %buffer, i64 %index
  %held = load %atlas.store, ptr %entry
  %address = extractvalue %atlas.store %held, 0
  %bytes = extractvalue %atlas.store %held, 1
  %size = extractvalue %atlas.store %held, 2
  call void @llvm.memcpy.p0.p0.i64(ptr %address, ptr %bytes, i64 %size, i1 false)
  %next = add i64 %index, 1
  br label %test
done:
  ret void
}
