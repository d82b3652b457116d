//! Turns a crash of the user's function into a message.

use nix::{
    libc,
    sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction},
};

const CAUSES: [(Signal, &str); 6] = [
    (Signal::SIGFPE, "error: the function divided an integer by zero, or the least integer by -1\n"),
    (Signal::SIGSEGV, "error: the function used memory that is not its own, or ran out of stack\n"),
    (Signal::SIGBUS, "error: the function used memory that is not its own\n"),
    (Signal::SIGILL, "error: the function reached a trap\n"),
    (Signal::SIGTRAP, "error: the function reached a trap\n"),
    (Signal::SIGABRT, "error: the function aborted, as on a failed assertion\n"),
];

/// From now on, a crash ends the process with its cause and exit status 1.
pub fn report_from_now_on() -> nix::Result<()> {
    let action = SigAction::new(SigHandler::Handler(report), SaFlags::SA_ONSTACK, SigSet::empty());
    // SAFETY: the handler makes only calls that are safe in one.
    CAUSES.iter().try_for_each(|&(signal, _)| unsafe { sigaction(signal, &action) }.map(drop))
}

extern "C" fn report(number: libc::c_int) {
    let cause =
        CAUSES.iter().find(|(signal, _)| *signal as libc::c_int == number).map_or("", |(_, cause)| cause);
    // SAFETY: the text is static, and both calls are safe in a signal handler.
    unsafe {
        libc::write(libc::STDERR_FILENO, cause.as_ptr().cast(), cause.len());
        libc::_exit(1)
    }
}
