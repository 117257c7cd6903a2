use std::path::Path;

use h5keel_common::settings::{self, Log, Settings};
use h5keel_protocol::Rank;

use super::gather::FILE_SYNC;
use super::*;

#[derive(Default)]
struct Job {
    environment: &'static [(&'static str, &'static str)],
    program: &'static [(&'static str, &'static str)],
    file: &'static str,
}

impl Job {
    /// The settings of `out.h5` on a rank, as `NAME=value` without the prefix, and the warnings.
    fn on(&self, rank: Rank) -> (String, Vec<String>) {
        let variable =
            |name: &str| self.environment.iter().find(|(key, _)| *key == name).map(|(_, value)| value.into());
        let settings = settings::among(self.environment.iter().map(|(name, value)| (name.into(), value.into())));
        let program = Vec::from_iter(self.program.iter().map(|(key, value)| (key.to_string(), value.to_string())));
        let sources = Sources {
            variable: &variable,
            settings: &settings,
            program: &program,
            is_matched_by: &|pattern| ["*", "out.h5", "ufs:out.h5"].contains(&pattern),
            is_prefixed: false,
            ranks: 6,
        };
        let file = HintsFile::default().parse(Path::new("hints"), self.file);
        let Gathered { pairs, notices } = if rank == 0 { sources.for_root(&file) } else { sources.for_peer() };
        let (settings, mut warnings) = Settings::parse([program, pairs, settings].concat());
        warnings.extend(notices.into_iter().filter(|(level, _)| *level == Log::Warn).map(|(_, line)| line));
        let changed = settings.changed().map(|(name, value)| format!("{}={value}", &name["H5KEEL_".len()..]));
        (Vec::from_iter(changed).join(" "), warnings)
    }

    #[track_caller]
    fn gives(&self, settings: &str, warnings: &[&str]) {
        let (ours, said) = self.on(0);
        assert_eq!(ours, settings);
        let is_said = |(line, part): (&String, &&str)| line.contains(part);
        assert!(said.len() == warnings.len() && said.iter().zip(warnings).all(is_said), "{said:?}");
    }
}

fn cray(value: &'static str) -> Job {
    Job { environment: vec![("MPICH_MPIIO_HINTS", value)].leak(), ..Job::default() }
}

fn file(file: &'static str) -> Job {
    Job { file, ..Job::default() }
}

#[test]
fn each_source_overrules_those_below_it() {
    const ALL: &[(&str, &str)] = &[
        ("H5KEEL_AGGREGATORS", "5"),
        ("MPICH_MPIIO_HINTS", "*:cb_nodes=4"),
        ("OMPI_MCA_io_ompio_num_aggregators", "2"),
    ];
    let info = &[("cb_nodes", "3")][..];
    for (count, from, program) in [(5, 0, info), (4, 1, info), (3, 2, info), (2, 2, &[]), (1, 3, &[])] {
        for file in ["cb_nodes 1\ncb_nodes 9", "H5KEEL_AGGREGATORS 1"] {
            let job = Job { environment: &ALL[from..], program, file };
            job.gives(&format!("AGGREGATORS={count}"), &[]);
            assert!([job.on(0).0, String::new()].contains(&job.on(1).0), "rank 1 would be said to disagree");
        }
    }
}

#[test]
fn other_spellings_yield_to_the_standard_one_of_their_source() {
    let job = Job { program: &[("stripe_width", "-1"), ("stripe_size", "2M")], ..file("striping_factor 4") };
    job.gives("STRIPE_SIZE=2097152 STRIPE_COUNT=-1", &[]);
    Job { program: &[("striping_factor", "2"), ("stripe_width", "3")], ..Job::default() }.gives("STRIPE_COUNT=2", &[]);
    Job { program: &[("striping_factor", "2")], ..cray("*:overstriping_factor=64") }.gives("STRIPE_COUNT=64", &[]);
}

#[test]
fn a_list_of_aggregators_counts_if_it_takes_every_rank() {
    file("cb_config_list *:*").gives("AGGREGATORS=6", &[]);
    cray("*:cb_config_list=#*:*#:striping_factor=2").gives("AGGREGATORS=6 STRIPE_COUNT=2", &[]);
    file("cb_config_list *:4\ncb_nodes 2").gives("AGGREGATORS=2", &[]);
    file("cb_config_list *:1").gives("", &[]);
    file("cb_config_list *:4").gives("", &["H5KEEL_AGGREGATORS sets"]);
    cray("*:cb_config_list=#n1:2,n2#").gives("", &["\"n1:2,n2\" in MPICH_MPIIO_HINTS is ignored"]);
}

#[test]
fn the_first_pattern_that_matches_is_chosen() {
    cray("in.h5:cb_nodes=1,out.h5:cb_nodes=2,*:cb_nodes=3:striping_factor=4").gives("AGGREGATORS=2", &[]);
    cray("in.h5:cb_nodes=1:direct_io=true").gives("", &[]);
    for value in [
        "*:cb_nodes=2:striping_factor=4",
        "*:cb_nodes=2,*:striping_factor=4",
        "ufs:out.h5:cb_nodes=2:striping_factor=4",
        "\"\n  * : CB_NODES = '2' :\tstriping_factor=4:,\r\"",
        "*::cb_nodes=2::striping_factor=4;",
    ] {
        cray(value).gives("AGGREGATORS=2 STRIPE_COUNT=4", &[]);
    }
    for value in ["cb_nodes=2", ":cb_nodes=2", "*:cb_nodes", "*:cb_nodes=2;striping_factor=4"] {
        cray(value).gives("", &["the form is"]);
    }
    cray("*:cb_nodes=2,striping_factor=4").gives("AGGREGATORS=2", &["\"striping_factor=4\" in"]);
}

#[test]
fn usual_forms_of_a_file_agree() {
    for text in [
        "cb_nodes 2\nstriping_unit 4096",
        "\u{feff}cb_nodes\t2\r\n\r\nstriping_unit\u{a0}4096\r\n",
        "# cb_nodes 7\r  CB_NODES   2 # two\rstriping_unit 4 KiB",
        "cb_nodes=2;\nstriping_unit: 4096,",
        "\"cb_nodes\" \"2\"\n'striping_unit 4096'",
    ] {
        file(text).gives("AGGREGATORS=2 STRIPE_SIZE=4096", &[]);
    }
}

#[test]
fn only_hints_that_a_user_would_miss_are_named() {
    file("romio_ds_write disable\nromio_cb_write enable\nromio_no_indep_rw true\ndirect_io false").gives("", &[]);
    file("romio_cb_write disable\ndirect_io true").gives("", &["romio_cb_write", "direct_io"]);
    file("romio_cb_write disable\ndirect_io true\nH5KEEL_STORAGE mpiio").gives("STORAGE=mpiio", &["romio_cb_write"]);
    Job { program: &[("romio_cb_write", "enable"), ("direct_io", "true")], ..file("romio_cb_write disable") }
        .gives("", &[]);
    file("cb_nodes\ncb_node 2\nstriping_unit big").gives("", &["a key and a value", "a size", "did you mean cb_nodes"]);
    Job { file: "cb_nodes 2", ..cray("*:cb_nodes=many") }.gives("AGGREGATORS=2", &["a whole number"]);
}

#[test]
fn a_request_to_sync_makes_storage_careful() {
    let job = |environment| Job { environment, ..Job::default() };
    job(&[(FILE_SYNC, "TRUE")]).gives("STORAGE=careful", &[]);
    job(&[(FILE_SYNC, "0")]).gives("", &[]);
    job(&[(FILE_SYNC, "always")]).gives("", &["TRUE or FALSE"]);
    job(&[(FILE_SYNC, "1"), ("H5KEEL_STORAGE", "auto")]).gives("", &["overrules"]);
    job(&[(FILE_SYNC, "1"), ("H5KEEL_STORAGE", "mpiio")]).gives("STORAGE=mpiio", &["MPI_File_sync"]);
}

#[test]
fn the_file_of_the_site_serves_unless_another_can_be_read() {
    let scratch = tempfile::tempdir().unwrap();
    let at = |name| scratch.path().join(name);
    let (longest, utf16) = (format!("own 1\n{}", "#".repeat((64 << 10) - 6)), "a\0 \0b\0");
    for (name, text) in [("site", "site 1"), ("own", &longest), ("long", &format!("{longest}#")), ("wide", utf16)] {
        std::fs::write(at(name), text).unwrap();
    }
    for (named, key, complaint) in [
        ("".into(), Some("site"), None),
        (at("own"), Some("own"), None),
        ("/dev/null".into(), None, None),
        (at("absent"), Some("site"), Some("No such file")),
        (at("."), Some("site"), Some("a directory")),
        (at("long"), Some("site"), Some("64 KiB")),
        (at("wide"), Some("site"), Some("UTF-8")),
    ] {
        let found = HintsFile::find_in(named.into(), &at("site"));
        assert_eq!(found.hints.first().map(|(key, _)| key.as_str()), key);
        assert_eq!(found.complaints.len(), complaint.iter().len());
        assert!(complaint.is_none_or(|part| found.complaints[0].contains(part)), "{found:?}");
    }
    assert!(HintsFile::find_in("".into(), &at("absent")).complaints.is_empty());
}
