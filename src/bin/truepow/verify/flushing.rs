//! Sets the thread to flush subnormals, as a host program may have done.

/// Runs compiled code with the thread set to flush subnormal operands and results.
pub fn flushing<T>(call: impl FnOnce() -> T) -> T {
    let _restore = Flags(control::read());
    // SAFETY: until the flags are restored, only the compiled code does float arithmetic.
    unsafe { control::write(control::read() | control::FLUSH) };
    call()
}

/// Puts the thread's flags back, also on a panic.
struct Flags(control::Word);

impl Drop for Flags {
    fn drop(&mut self) {
        // SAFETY: these are the flags that Rust assumes.
        unsafe { control::write(self.0) }
    }
}

#[test]
fn a_panic_restores_the_flags() {
    assert!(std::panic::catch_unwind(|| flushing(|| std::panic::resume_unwind(Box::new(())))).is_err());
    assert_eq!(control::read() & control::FLUSH, 0);
}

#[cfg(target_arch = "x86_64")]
mod control {
    use std::arch::asm;

    pub type Word = u32;

    /// FTZ and DAZ in MXCSR.
    pub const FLUSH: u32 = 0x8040;

    pub fn read() -> u32 {
        let mut flags = 0;
        // SAFETY: the instruction writes four bytes to the variable.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut flags) };
        flags
    }

    pub unsafe fn write(flags: u32) {
        // SAFETY: the instruction reads the variable, and the caller answers for the flags.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const flags) };
    }
}

#[cfg(target_arch = "aarch64")]
mod control {
    use std::arch::asm;

    pub type Word = u64;

    /// FZ in FPCR.
    pub const FLUSH: u64 = 1 << 24;

    pub fn read() -> u64 {
        let flags;
        // SAFETY: the instruction only reads a register.
        unsafe { asm!("mrs {}, fpcr", out(reg) flags) };
        flags
    }

    pub unsafe fn write(flags: u64) {
        // SAFETY: the caller answers for the flags.
        unsafe { asm!("msr fpcr, {}", in(reg) flags) };
    }
}
