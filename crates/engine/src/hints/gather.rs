//! Choosing among the hints of all sources.

use std::ffi::OsString;

use h5keel_common::settings::{self, Backend, Log, Pair, Settings, TABLE, bare};
use h5keel_protocol::Rank;

use super::hint::{Hint, OPEN_MPI, Source};
use super::romio::HintsFile;
use super::{cray, ignored};

pub(super) const FILE_SYNC: &str = "HDF5_DO_MPI_FILE_SYNC";

/// All that can give hints to one parallel file.
pub struct Sources<'a> {
    /// Looks a name up in the environment.
    pub variable: &'a dyn Fn(&str) -> Option<OsString>,
    /// The variables that are settings themselves.
    pub settings: &'a [Pair],
    /// The program's `MPI_Info`.
    pub program: &'a [Pair],
    /// Whether the file's name matches a pattern of the shell.
    pub is_matched_by: &'a dyn Fn(&str) -> bool,
    /// The file's name has a prefix that sends it through MPI-IO.
    pub is_prefixed: bool,
    pub ranks: Rank,
}

/// What the sources add to the `MPI_Info` and to the variables that are settings.
#[derive(Debug, Default)]
pub struct Gathered {
    /// For [`Settings::parse`], between those two.
    pub pairs: Vec<Pair>,
    /// No sentence names the file, so that each can be said once.
    pub notices: Vec<(Log, String)>,
}

impl Sources<'_> {
    /// What rank 0 adds. All ranks take its settings.
    pub fn for_root(&self, file: &HintsFile) -> Gathered {
        let (cray, complaints) = self.cray();
        let open_mpi = OPEN_MPI.iter().filter_map(|(name, _)| Some((name.to_string(), self.text(name)?)));
        let open_mpi = Vec::from_iter(open_mpi);
        let below = Hint::all(Source::OpenMpi, &open_mpi).chain(Hint::all(Source::File(&file.name), &file.hints));

        let notices = file.complaints.iter().cloned().chain(complaints).map(|line| (Log::Warn, line)).collect();
        let mut gathered = Gathered { pairs: Vec::new(), notices };
        let winners = gathered.choose(self.common(&cray).chain(below));
        let pairs = self.program.iter().chain(&gathered.pairs).chain(self.settings);
        let settings = Settings::parse(pairs.cloned()).0;
        let through_mpi = self.is_prefixed || settings.storage == Backend::MpiIo;
        for hint in winners.iter().filter(|hint| hint.setting().is_none()) {
            match hint.value.strip_prefix("*:").filter(|_| hint.is("cb_config_list")) {
                // The list only sets a ceiling for the count.
                Some(_) if settings.aggregators.is_some() => {}
                Some("*") => gathered.take(hint, "cb_nodes", &self.ranks.to_string()),
                _ => gathered.notices.extend(ignored::reason(hint, through_mpi).map(|why| hint.ignored(why))),
            }
        }
        let is_told = winners.iter().any(|hint| hint.is("H5KEEL_STORAGE"));
        self.heed_file_sync(is_told.then_some(settings.storage), &mut gathered);
        gathered
    }

    /// What another rank adds, so that it is not thought to disagree with rank 0 where a variable overrules the program.
    pub fn for_peer(&self) -> Gathered {
        let mut gathered = Gathered::default();
        gathered.choose(self.common(&self.cray().0));
        Gathered { notices: Vec::new(), ..gathered }
    }

    fn common<'a>(&'a self, cray: &'a [Pair]) -> impl Iterator<Item = Hint<'a>> {
        [(Source::Settings, self.settings), (Source::Cray, cray), (Source::Program, self.program)]
            .into_iter()
            .flat_map(|(source, pairs)| Hint::all(source, pairs))
    }

    fn cray(&self) -> (Vec<Pair>, Vec<String>) {
        cray::select(&self.text(cray::VARIABLE).unwrap_or_default(), self.is_matched_by)
    }

    fn text(&self, name: &str) -> Option<String> {
        Some(bare(&(self.variable)(name)?.to_string_lossy()).to_owned()).filter(|text| !text.is_empty())
    }

    /// The variable says that one node's writes do not reach another by themselves. Off is stock's default, and so
    /// vouches for nothing.
    fn heed_file_sync(&self, told: Option<Backend>, gathered: &mut Gathered) {
        let Some(value) = self.text(FILE_SYNC) else { return };
        let hint = Hint { source: Source::Settings, key: FILE_SYNC, value: &value };
        let why = match (settings::switch(&value), told) {
            (None, _) => "it takes TRUE or FALSE",
            (Some(false), _) => return,
            _ if self.is_prefixed || told == Some(Backend::MpiIo) => {
                "h5keel does not call MPI_File_sync after each write through MPI-IO"
            }
            (_, None) => return gathered.take(&hint, "H5KEEL_STORAGE", "careful"),
            (_, Some(Backend::Careful)) => return,
            (_, Some(_)) => "H5KEEL_STORAGE overrules it",
        };
        gathered.notices.push(hint.ignored(why));
    }
}

impl Gathered {
    /// Takes the best hint for each setting. Returns those, and the best of each other name.
    fn choose<'a>(&mut self, hints: impl Iterator<Item = Hint<'a>>) -> Vec<Hint<'a>> {
        let mut hints = Vec::from_iter(hints);
        let mut winners = Vec::<Hint<'a>>::new();
        hints.sort_by_cached_key(Hint::precedence);
        for hint in hints {
            let setting = hint.setting();
            let is_rival = |other: &Hint<'_>| match setting {
                Some(setting) => setting.is_named(other.standard_key()),
                None => other.is(hint.key),
            };
            if winners.iter().any(is_rival) {
                continue;
            }
            match setting {
                Some(setting) if !setting.takes(hint.value) => {
                    let why = setting.refusal(hint.value);
                    self.notices.extend((!hint.is_passed_already()).then(|| hint.ignored(why)));
                    continue;
                }
                Some(_) if !hint.is_passed_already() => self.take(&hint, hint.standard_key(), hint.value),
                _ => {}
            }
            winners.push(hint);
        }
        winners
    }

    fn take(&mut self, hint: &Hint<'_>, key: &str, value: &str) {
        let name = TABLE.iter().find(|setting| setting.is_named(key)).map_or(key, |setting| setting.name);
        self.notices.push((Log::Info, format!("{hint} sets {name}={value}")));
        self.pairs.push((key.to_owned(), value.to_owned()));
    }
}
