//! Discards memory through libc, or with `--cfg raw` by its own instruction, as rustix does.
use std::{thread::sleep, time::Duration};

const PAGE: usize = 4096;
const BYTES: usize = 256 << 10;
const DONTNEED: i32 = 4;

#[cfg(raw)]
unsafe fn madvise(start: *mut u8, bytes: usize, advice: i32) -> i32 {
    let result: isize;
    std::arch::asm!("syscall", inlateout("rax") 28isize => result, in("rdi") start,
                    in("rsi") bytes, in("rdx") advice, lateout("rcx") _, lateout("r11") _);
    result as i32
}

#[cfg(not(raw))]
extern "C" {
    fn madvise(start: *mut u8, bytes: usize, advice: i32) -> i32;
}

fn main() {
    let mut blocks = Vec::new();
    for _ in 0..256 {
        blocks.push(vec![7u8; BYTES + PAGE]);
        sleep(Duration::from_millis(1));
    }
    for block in &mut blocks {
        let first = block.as_ptr().align_offset(PAGE);
        let pages = &mut block[first..first + BYTES];
        assert_eq!(unsafe { madvise(pages.as_mut_ptr(), BYTES, DONTNEED) }, 0);
        assert!(pages.iter().step_by(PAGE).all(|&byte| byte == 0));
    }
    println!("zeroes");
}
