use std::io::{Read, Write};

use h5keel_common::settings::ALL_TARGETS;
use proptest::collection::vec;
use proptest::prelude::{Just, any, prop_oneof};
use proptest::test_runner::{Config, RngAlgorithm, RngSeed, TestRunner};

use super::striping::{LOV_ALL_STRIPES, LOV_POOL_IGNORE, NO_POOL};
use super::*;

const MIB: u64 = 1 << 20;

/// What real Lustre gave, by name. The file says which command made each.
fn images() -> impl Iterator<Item = (&'static str, Vec<u8>)> {
    let lines = include_str!("images.txt").lines().filter(|line| !line.starts_with('#'));
    let bytes =
        |hex: &str| (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect();
    lines.filter_map(|line| line.split_once(' ')).map(move |(name, hex)| (name, bytes(hex)))
}

fn image(name: &str) -> Vec<u8> {
    images().find(|(found, _)| *found == name).unwrap().1
}

fn real(name: &str) -> Striping {
    Striping::decode(&image(name)).unwrap()
}

/// Each component's start and stripe size in KiB, with its count between them.
fn stripes(name: &str, targets: Option<u16>) -> Vec<(u64, u64, u64)> {
    let layout = real(name).layout(targets).unwrap();
    layout.components().iter().map(|(start, stripes)| (start >> 10, stripes.count, stripes.size >> 10)).collect()
}

fn job(ranks: u32, nodes: u32) -> Wish {
    Wish { ranks, nodes, ..Wish::default() }
}

fn destination(default: Striping) -> Destination {
    Destination { default, targets: Some(400) }
}

fn plain(count: u16, size: u64) -> Striping {
    Striping::plain(Component { count, size: size as u32, ..Component::UNSPECIFIED })
}

fn counts(striping: Option<Striping>) -> Vec<u16> {
    striping.iter().flat_map(|it| &it.components).map(|component| component.count).collect()
}

#[test]
fn a_plain_file_has_the_stripes_that_it_was_given() {
    for (name, count, size) in
        [("touched", 1, 4096), ("plain", 2, 2048), ("all", 4, 4096), ("pool", 2, 4096), ("over", 6, 1024)]
    {
        assert_eq!(stripes(name, None), [(0, count, size)], "{name}");
        assert!(!real(name).awaits_targets(), "{name}");
    }
    assert!(real("pool").components[0].pool.starts_with(b"flash\0"));
}

#[test]
fn a_component_without_objects_is_cut_to_the_targets_that_there_are() {
    assert!(real("pfl").awaits_targets());
    assert_eq!(stripes("pfl", Some(4)), [(0, 1, 1024), (4096, 4, 2048), (65536, 4, 4096)]);
    assert_eq!(stripes("pfl", Some(100)), [(0, 1, 1024), (4096, 8, 2048), (65536, 100, 4096)]);
    assert_eq!(stripes("overall", Some(4)), [(0, 1, 1024), (4096, 8, 1024)]);
}

#[test]
fn a_self_extending_component_reaches_to_the_end_of_its_extension() {
    for name in ["site", "site-written"] {
        assert_eq!(stripes(name, Some(4))[..3], [(0, 1, 256), (256, 1, 1024), (8192, 1, 1024)], "{name}");
        assert_eq!((stripes(name, Some(4))[3].0, real(name).components.len()), (128 << 20, 4), "{name}");
    }
}

#[test]
fn of_mirrors_the_one_that_is_written_counts() {
    for name in ["mirror", "mirror-written"] {
        assert_eq!(stripes(name, Some(4)), [(0, 2, 2048)], "{name}");
    }
}

#[test]
fn a_foreign_file_has_no_layout() {
    assert_eq!(Striping::decode(&image("foreign")), None);
}

#[test]
fn the_other_byte_order_gives_the_same() {
    let reverse = |bytes: &mut [u8], widths: &[usize]| {
        widths.iter().fold(0, |at, width| {
            bytes[at..at + width].reverse();
            at + width
        })
    };
    let plain = [4, 4, 8, 8, 4, 2, 2];
    let mut bytes = image("pool");
    reverse(&mut bytes, &plain);
    assert_eq!(Striping::decode(&bytes), Some(real("pool")));

    let mut bytes = image("site-written");
    for entry in (0..usize::from(bytes[14])).map(|index| 32 + 48 * index) {
        let offset = u16::from_le_bytes([bytes[entry + 24], bytes[entry + 25]]);
        reverse(&mut bytes[offset.into()..], &plain);
        reverse(&mut bytes[entry..], &[4, 4, 8, 8, 4, 4, 4]);
    }
    reverse(&mut bytes, &[4, 4, 4, 2, 2, 2]);
    assert_eq!(Striping::decode(&bytes), Some(real("site-written")));
}

#[test]
#[cfg(target_endian = "little")]
fn a_request_has_the_bytes_that_lfs_sends() {
    for name in ["plain/", "all/", "size/", "pool/", "over/"] {
        assert_eq!(real(name).encode(), image(name), "{name}");
    }
    // In a composite layout, `lfs` leaves stray bytes in fields that the server ignores.
    for name in ["pfl/", "overall/", "site/"] {
        assert_eq!(Striping::decode(&real(name).encode()), Some(real(name)), "{name}");
    }
}

#[test]
fn damaged_bytes_cause_no_panic() {
    let use_if_it_decodes = |bytes: &[u8]| {
        let Some(striping) = Striping::decode(bytes) else { return };
        let _ = (striping.layout(None), striping.layout(Some(u16::MAX)));
        let destination = destination(striping.clone());
        for wish in [job(9000, 90), Wish { size: Some(1), ..job(2, 1) }] {
            let _ = destination.choose(wish).map(|it| it.encode());
            destination.should_renew(&striping, wish, || None);
        }
    };
    for (seed, (name, whole)) in (1..).zip(images()) {
        (0..whole.len()).for_each(|len| use_if_it_decodes(&whole[..len]));
        let mut runner = TestRunner::new(Config {
            cases: 2000,
            rng_algorithm: RngAlgorithm::XorShift,
            rng_seed: RngSeed::Fixed(seed),
            failure_persistence: None,
            ..Config::default()
        });
        let changes = vec((0..whole.len(), prop_oneof![Just(0), Just(0xFF), any::<u8>()]), 1..5);
        let outcome = runner.run(&changes, |changes| {
            let mut bytes = whole.clone();
            changes.into_iter().for_each(|(at, byte)| bytes[at] = byte);
            use_if_it_decodes(&bytes);
            Ok(())
        });
        assert_eq!(outcome, Ok(()), "{name}");
    }
}

#[test]
fn a_job_gets_a_target_for_each_node() {
    let chosen = |ranks, nodes| counts(destination(plain(0, 0)).choose(job(ranks, nodes)));
    assert_eq!([chosen(1, 1), chosen(2, 1), chosen(128, 1), chosen(768, 6)], [&[][..], &[2], &[4], &[6]]);
    assert_eq!([chosen(6400, 50), chosen(64_000, 9000)], [[0, 50], [0, 400]]);
    assert_eq!(Destination { default: plain(1, MIB), targets: Some(1) }.choose(job(768, 6)), None);
}

#[test]
fn the_narrow_head_of_a_wide_file_ends_at_the_edge_of_a_stripe() {
    let chosen = destination(plain(1, 3 * MIB)).choose(job(6400, 50)).unwrap();
    assert_eq!((chosen.components[0].end, chosen.components[1].start), (18 * MIB, 18 * MIB));
}

#[test]
fn a_default_that_serves_or_is_special_is_left_alone() {
    for default in [plain(8, MIB), real("all/"), real("pfl/"), real("overall/"), real("mirror/"), real("listed/")] {
        assert_eq!(destination(default.clone()).choose(job(6400, 50)), None, "{default:?}");
    }
    assert_eq!(destination(real("plain/")).choose(job(2, 2)), None);
}

#[test]
fn a_default_that_keeps_128_gigabytes_on_one_target_is_widened_and_keeps_the_rest() {
    let mut expected = real("site/");
    for component in &mut expected.components[2..] {
        component.count = 50;
        component.pool = if component.pool == NO_POOL { LOV_POOL_IGNORE } else { component.pool };
    }
    assert_eq!(destination(real("site/")).choose(job(6400, 50)), Some(expected));
}

#[test]
fn hints_are_cut_to_what_lustre_takes_and_keep_the_pool() {
    let chosen = |size, count| {
        let [only] = destination(real("pool/")).choose(Wish { size, count, ..job(768, 6) }).unwrap().components[..]
        else {
            panic!()
        };
        assert!(only.pool.starts_with(b"flash\0"));
        (only.size, only.count)
    };
    assert_eq!(chosen(Some(MIB), Some(1)), (1 << 20, 1));
    assert_eq!(chosen(None, Some(ALL_TARGETS)), (0, LOV_ALL_STRIPES));
    assert_eq!(chosen(Some(100_000), None), (128 << 10, 6));
    assert_eq!(chosen(Some(u64::MAX), Some(70_000)), (0xFFFF_0000, 2000));
}

#[test]
fn a_hint_keeps_large_files_out_of_the_pool_for_small_ones() {
    let mut default = real("pfl/");
    default.components[0].pool = real("pool/").components[0].pool;
    let chosen = destination(default).choose(Wish { count: Some(3), ..job(1, 1) }).unwrap();
    assert_eq!(chosen.components[0].pool, LOV_POOL_IGNORE);
}

#[test]
fn a_plain_default_is_completed_from_a_plain_root() {
    let completed = real("size/").completed(|| Some(real("pool/"))).components[0];
    assert_eq!((completed.size, completed.count, completed.pool), (8 << 20, 2, real("pool/").components[0].pool));
    assert_eq!(real("size/").completed(|| Some(real("pfl/"))), real("size/"));
}

#[test]
fn only_an_old_file_that_is_on_one_target_by_default_is_renewed() {
    let renews =
        |default, old: &str, wish| destination(default).should_renew(&real(old), wish, || Some(real("touched")));
    assert!(renews(plain(0, 0), "touched", job(768, 6)));
    assert!(renews(plain(8, MIB), "size", job(768, 6)));
    assert!(destination(real("site/")).should_renew(&real("site-written"), job(768, 6), || Some(real("site"))));
    for chosen_by_the_user in ["size", "plain", "pool", "pfl", "mirror"] {
        assert!(!renews(plain(0, 0), chosen_by_the_user, job(768, 6)), "{chosen_by_the_user}");
    }
    assert!(!renews(real("pool/"), "touched", job(768, 6)));
    assert!(!renews(plain(0, 0), "touched", Wish { count: Some(1), ..job(768, 6) }));
}

#[test]
fn a_file_is_created_where_no_layout_can_be_set() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("out.h5");
    let make = || create(&path, File::options().read(true).write(true).create_new(true).mode(0o400), 0, job(6400, 50));
    let mut file = make().unwrap();
    file.write_all(b"data").unwrap();
    renew(&path, &file, job(6400, 50));
    let mut text = String::new();
    File::open(&path).unwrap().read_to_string(&mut text).unwrap();
    assert_eq!((text.as_str(), file.metadata().unwrap().mode() & 0o777), ("data", 0o400));
    assert_eq!(make().unwrap_err().kind(), io::ErrorKind::AlreadyExists);
}

#[test]
fn a_link_leads_to_the_directory_of_its_target() {
    let directory = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink("scratch/out.h5", directory.path().join("link")).unwrap();
    assert_eq!(directory_of(&directory.path().join("link")), directory.path().join("scratch"));
    assert_eq!(directory_of(Path::new("out.h5")), Path::new("."));
}
