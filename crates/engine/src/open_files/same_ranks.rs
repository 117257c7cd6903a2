//! Opening a parallel file that the same ranks have open already. Stock HDF5 allows that, since it never notices.
//!
//! Rank 0 refuses such a request at first, and only then do the ranks confer. So an ordinary open pays nothing.

use std::rc::Rc;

use h5keel_protocol::{Comm, Spread, Team, Watchdog};
use serde::{Deserialize, Serialize};

use super::keeper::Keeper;
use super::opening::SharedFile;
use super::request::FileRequest;
use crate::error::Error;
use crate::properties::CloseDegree;

/// What the ranks do about a request that has failed.
pub(super) enum Remedy<K: Keeper> {
    None,
    /// The file had been left open, and is closed now.
    CreateAgain,
    Join(Rc<SharedFile<K>>),
    /// The ranks follow links to different files, which a refusal of rank 0's may have hidden.
    Report(Error),
}

#[derive(PartialEq, Serialize, Deserialize)]
enum Wish {
    Truncate,
    /// To write with a weak close degree, as through an external link. Each path through one opens its file.
    Share,
}

#[derive(Serialize, Deserialize)]
struct Plea {
    wish: Wish,
    name: Vec<u8>,
    /// The positions of the openings that are in the way, among the files of these ranks.
    obstacles: Vec<usize>,
}

/// One rank's part in a request that has failed.
pub(super) struct Refused<'a, K: Keeper> {
    pub request: &'a FileRequest<'a>,
    pub close_degree: CloseDegree,
    /// On rank 0, all of this process's openings of the file. The other ranks have none.
    pub openings: Vec<Rc<SharedFile<K>>>,
}

impl<K: Keeper> Refused<'_, K> {
    fn is_sharing(&self) -> bool {
        self.request.creation.is_none() && self.request.rights.write && self.close_degree == CloseDegree::Weak
    }

    /// `None` if there is no remedy. An opening by other ranks, or by this one alone, cannot be closed or shared.
    fn plea(mut self, ours: &[Rc<SharedFile<K>>]) -> Option<Plea> {
        let FileRequest { name, rights, creation, is_exclusive } = self.request;
        let wish = if creation.is_some() { Wish::Truncate } else { Wish::Share };
        if wish == Wish::Share {
            self.openings.retain(|file| file.rights.get().write);
            let is_alike =
                |file: &Rc<SharedFile<K>>| file.rights.get() == *rights && file.close_degree == CloseDegree::Weak;
            if !self.is_sharing() || !self.openings.iter().all(is_alike) {
                return None;
            }
        }
        let position = |file| ours.iter().position(|other| Rc::ptr_eq(file, other));
        let obstacles = self.openings.iter().map(position).collect::<Option<_>>()?;
        (!is_exclusive).then(|| Plea { wish, name: name.to_vec(), obstacles })
    }
}

/// # Collective
/// `ours` are the open files of exactly the ranks of `comm`, in the order of opening, and there is at least one. A
/// rank whose arguments were bad passes `None`.
pub(super) fn confer<K: Keeper>(
    comm: Rc<dyn Comm>,
    ours: &[Rc<SharedFile<K>>],
    refused: Option<Refused<'_, K>>,
) -> Remedy<K> {
    let setup = &ours[0].model.setup;
    let watchdog = Watchdog {
        file: refused.as_ref().map_or(String::new(), |refused| String::from_utf8_lossy(refused.request.name).into()),
        call: "H5Fcreate or H5Fopen".into(),
        warn_after: setup.settings.warn_after,
        abort_after: setup.settings.timeout,
    };
    let merge = |lower: Option<Plea>, upper: Option<Plea>| {
        lower.filter(|lower| upper.is_some_and(|upper| upper.wish == lower.wish && upper.name == lower.name))
    };
    let team = Team::new(comm, watchdog);
    let shared =
        Spread::new(team.rank(), refused.as_ref().filter(|it| it.is_sharing()).map(|it| it.request.name.to_vec()));
    let mine = (refused.and_then(|refused| refused.plea(ours)), shared);
    let (agreed, shared) = team.reduce(mine, |lower, upper| (merge(lower.0, upper.0), lower.1.merge(upper.1)));
    if let Spread { first: (_, Some(first)), other: Some((rank, Some(other))) } = shared {
        let deeds = [first, other].map(|name| format!("opens {:?}", String::from_utf8_lossy(&name)));
        return Remedy::Report(Error::Disagreement { ranks: [0, rank], deeds, quiet: !team.is_root() });
    }
    let Some(Plea { wish, obstacles, .. }) = agreed else { return Remedy::None };
    let obstacles: Vec<_> = obstacles.into_iter().filter_map(|index| ours.get(index)).collect();
    match (wish, &obstacles[..]) {
        (Wish::Share, [file]) => Remedy::Join(Rc::clone(file)),
        (Wish::Truncate, [_, ..]) => {
            obstacles.iter().for_each(|file| close_left_open(file));
            Remedy::CreateAgain
        }
        _ => Remedy::None,
    }
}

/// # Collective
/// The file's contents are about to go, so a failure to save them does not stop its creation.
fn close_left_open<K: Keeper>(file: &SharedFile<K>) {
    let failure = file.close().err().map(|error| format!(" Closing it failed: {error}.")).unwrap_or_default();
    let news = "the program left it open and creates it again, so its old identifiers can now only be closed.";
    file.model.warn_once("left open", format_args!("{news}{failure}"));
}
