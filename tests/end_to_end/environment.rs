//! Tests under limits on the process, and where native runs cannot be sandboxed.

use crate::support::{Folder, regression_file, run};
use std::os::unix::process::CommandExt;
use std::process::Command;

fn test(folder: &Folder, name: &str) -> Command {
    folder.test(&format!("environment::{name}"))
}

fn saved(folder: &Folder, name: &str) -> String {
    folder.read(&regression_file(&format!("environment::{name}")))
}

fn checked(result: libc::c_int) -> std::io::Result<()> {
    if result == 0 { Ok(()) } else { Err(std::io::Error::last_os_error()) }
}

/// Sets a soft limit, as far as the hard one allows.
fn limited(mut command: Command, resource: libc::__rlimit_resource_t, most: u64) -> Command {
    // SAFETY: these calls may be made between fork and exec, and change only the child.
    unsafe {
        command.pre_exec(move || {
            let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
            checked(libc::getrlimit(resource, &mut limit))?;
            limit.rlim_cur = most.min(limit.rlim_max);
            checked(libc::setrlimit(resource, &limit))
        });
    }
    command
}

/// Makes the kernel refuse seccomp filters, as an emulator does.
fn without_seccomp(mut command: Command) -> Command {
    use libc::*;
    let step = |code: u32, k: u32, jf| sock_filter { code: code as u16, jt: 0, jf, k };
    let mut code = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JEQ | BPF_K, SYS_prctl as u32, 3),
        step(BPF_LD | BPF_W | BPF_ABS, 16, 0),
        step(BPF_JMP | BPF_JEQ | BPF_K, PR_SET_SECCOMP as u32, 1),
        step(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL as u32, 0),
        step(BPF_RET | BPF_K, SECCOMP_RET_ALLOW, 0),
    ];
    // SAFETY: these calls may be made between fork and exec, and change only the child.
    unsafe {
        command.pre_exec(move || {
            let program = sock_fprog { len: code.len() as u16, filter: code.as_mut_ptr() };
            checked(prctl(PR_SET_NO_NEW_PRIVS, 1_u64, 0_u64, 0_u64, 0_u64))?;
            checked(prctl(PR_SET_SECCOMP, c_ulong::from(SECCOMP_MODE_FILTER), &program))
        });
    }
    command
}

#[test]
fn an_unlimited_stack_changes_nothing() {
    let folder = Folder::new();
    let mut command = limited(test(&folder, "any_test"), libc::RLIMIT_STACK, libc::RLIM_INFINITY);
    run(&mut command).passes();
    assert_eq!(folder.report()["verdict"], "proved");
}

#[test]
fn a_failure_has_its_input_in_a_small_address_space() {
    for kibibytes in [1_000_000, 400_000] {
        let folder = Folder::new();
        run(&mut limited(test(&folder, "one_input"), libc::RLIMIT_AS, kibibytes << 10)).fails();
        assert!(saved(&folder, "one_input").contains("123_456"), "{kibibytes}");
    }
}

#[test]
fn a_native_run_that_is_refused_memory_has_not_failed() {
    let folder = Folder::new();
    let mut command = limited(test(&folder, "reserves_much"), libc::RLIMIT_AS, 2 << 30);
    command.env("RUST_BACKTRACE", "1");
    run(&mut command).fails().says("the needle").says("123_456").never_says("aborted");
}

#[test]
fn without_a_sandbox_the_engine_confirms_and_writes_the_literals() {
    for name in ["one_input", "draws_after_writing"] {
        let folder = Folder::new();
        run(&mut without_seccomp(test(&folder, name))).fails();
        assert_eq!(folder.report()["failures"][0]["confirmed_by"], "engine");
        assert!(saved(&folder, name).contains("123_456"));
        assert!(!folder.path("written").exists());
    }
}

#[test]
fn a_value_that_is_drawn_after_an_effect_is_saved() {
    let folder = Folder::new();
    run(&mut test(&folder, "draws_after_writing")).fails();
    assert!(saved(&folder, "draws_after_writing").contains("789"));
    run(test(&folder, "draws_after_writing").env("SYMX_MODE", "replay")).fails();
    assert!(!folder.path("written").exists());
}

#[test]
fn a_huge_parameter_harms_no_other_test() {
    let folder = Folder::new();
    let mut command = test(&folder, "array_of_a_mebibyte");
    run(command.args(["environment::any_test", "--test-threads=2"])).passes();
    assert_eq!(folder.reports().len(), 2);
}

#[test]
fn a_saved_case_runs_its_thread_local_destructors() {
    let folder = Folder::new();
    run(&mut test(&folder, "leaves_a_thread_local")).fails().says("123_456");
    let mut again = test(&folder, "leaves_a_thread_local");
    run(again.env("SYMX_MODE", "replay")).fails().says("left odd");
}
