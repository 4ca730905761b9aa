//! The room left under Linux's limits on groups of processes.
//!
//! `sysinfo` counts either the page cache as used, or only the anonymous memory of the innermost
//! group. A limit is shared with sibling groups and with files in memory, such as `/dev/shm`.

use std::fs::read_to_string;
use std::path::Path;

/// What one version of the kernel's interface calls things.
struct Names {
    /// The controller in `/proc/self/cgroup`, and its folder under the mount.
    controller: &'static str,
    limit: &'static str,
    /// All that is charged to a group and those below it.
    usage: &'static str,
    /// The lines of `memory.stat` with the page cache that can be given back.
    reclaimable: [&'static str; 2],
}

const VERSIONS: [Names; 2] = [
    Names {
        controller: "memory",
        limit: "memory.limit_in_bytes",
        usage: "memory.usage_in_bytes",
        reclaimable: ["total_inactive_file", "total_active_file"],
    },
    Names {
        controller: "",
        limit: "memory.max",
        usage: "memory.current",
        reclaimable: ["inactive_file", "active_file"],
    },
];

/// The least room in the groups that `membership` names, and in those above them.
pub(super) fn free_bytes(mount: &Path, membership: &str) -> u64 {
    let mut least = u64::MAX;
    for line in membership.lines() {
        let Some((controllers, path)) = line
            .split_once(':')
            .and_then(|(_, rest)| rest.split_once(':'))
        else {
            continue;
        };
        for names in &VERSIONS {
            if controllers.split(',').any(|name| name == names.controller) {
                // A container may see only its own group, at the top of the mount.
                let groups = Path::new(path.trim_start_matches('/')).ancestors();
                let folders = groups.map(|group| mount.join(names.controller).join(group));
                least = folders
                    .filter_map(|folder| room(&folder, names))
                    .fold(least, u64::min);
            }
        }
    }
    least
}

/// The room in one group, if it has a limit.
fn room(folder: &Path, names: &Names) -> Option<u64> {
    let number = |file: &str| {
        read_to_string(folder.join(file))
            .ok()?
            .trim()
            .parse::<u64>()
            .ok()
    };
    let (limit, usage) = (number(names.limit)?, number(names.usage)?);
    let statistics = read_to_string(folder.join("memory.stat")).unwrap_or_default();
    let reclaimable = statistics
        .lines()
        .filter_map(|line| line.split_once(' '))
        .filter(|(name, _)| names.reclaimable.contains(name))
        .filter_map(|(_, bytes)| bytes.parse::<u64>().ok());
    Some(limit.saturating_sub(usage.saturating_sub(reclaimable.sum())))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The room of a process whose groups have the given files.
    fn free_under(membership: &str, files: &[(&str, &str)]) -> u64 {
        let mount = tempfile::tempdir().unwrap();
        for (name, content) in files {
            let path = mount.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, content).unwrap();
        }
        free_bytes(mount.path(), membership)
    }

    #[test]
    fn siblings_and_shared_memory_count_as_used_and_the_page_cache_does_not() {
        let files = [
            ("pod/own/memory.max", "max\n"),
            ("pod/own/memory.current", "10\n"),
            ("pod/memory.max", "1000\n"),
            ("pod/memory.current", "900\n"),
            (
                "pod/memory.stat",
                "anon 300\nfile 600\nshmem 450\ninactive_file 100\nactive_file 50\n",
            ),
        ];
        assert_eq!(free_under("0::/pod/own\n", &files), 250);
        assert_eq!(free_under("0::/elsewhere\n", &files), u64::MAX);
    }

    #[test]
    fn a_container_under_version_1_finds_its_limit_at_the_top() {
        let files = [
            ("memory/memory.limit_in_bytes", "1000\n"),
            ("memory/memory.usage_in_bytes", "700\n"),
            (
                "memory/memory.stat",
                "inactive_file 5\ntotal_inactive_file 100\n",
            ),
        ];
        assert_eq!(
            free_under("5:cpu:/\n4:memory:/host/path\n0::/\n", &files),
            400
        );
    }
}
