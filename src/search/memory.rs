//! How much memory there really is.

use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

/// The default budget: four fifths of what the machine, the container and `ulimit -v` leave us.
pub fn available_memory() -> u64 {
    // Where the system will not say, the search goes on until an allocation fails.
    let Ok(mut system) = System::new() else { return u64::MAX };
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let mut available = system.available_memory();
    if let Ok(pid) = sysinfo::get_current_pid() {
        let refresh = ProcessRefreshKind::nothing().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, refresh);
        if let Some(process) = system.process(pid) {
            // What the group's file cache holds counts as used, but the kernel gives it back.
            let in_group = process.cgroup_limits().map(|group| group.total_memory.saturating_sub(group.rss));
            let in_address_space = address_space().map(|limit| limit.saturating_sub(process.virtual_memory()));
            available = in_group.into_iter().chain(in_address_space).fold(available, u64::min);
        }
    }
    available / 5 * 4
}

/// Under `ulimit -v`, leaves the address space to the search. Call it before starting any thread.
pub fn spare_address_space() {
    if address_space().is_some() {
        super::pages::share_one_heap();
    }
}

#[cfg(unix)]
fn address_space() -> Option<u64> {
    rustix::process::getrlimit(rustix::process::Resource::As).current
}

#[cfg(not(unix))]
fn address_space() -> Option<u64> {
    None
}
