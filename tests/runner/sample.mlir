func.func @blocks() -> !tfrt.chain {
  %low = tfrt.constant.i32 3
  %high = tfrt.constant.i32 9
  %size = tfrt.constant.i32 4
  %done = tfrt.parallel_for.i32 %low to %high fixed %size {
    %0 = tfrt.new.chain
    %1 = tfrt.print.i32 %low, %0
    %2 = tfrt.print.i32 %high, %1
    tfrt.return %2 : !tfrt.chain
  }
  tfrt.return %done : !tfrt.chain
}

func.func @later() -> (i32, !tfrt.chain) {
  %six = tfrt.constant.i32 6
  %chain = tfrt.new.chain
  %sum = tfrt_test.do.async %six : (i32) -> (i32) {
    %twice = tfrt.add.i32 %six, %six
    tfrt.return %twice : i32
  }
  tfrt.return %sum, %chain : i32, !tfrt.chain
}
