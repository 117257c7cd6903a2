//! Judges the file of a killed job. Each dataset must be as of the last commit, or of the one in progress. Only
//! unfiltered data, which is overwritten in place, may also hold anything that has been written there in between.
//! Filtered chunks are replaced one by one, so a dataset may have some of each of the two commits.

use std::collections::BTreeSet;
use std::rc::Rc;

use h5keel_engine::File;

use super::model::{Data, Model, links};
use super::program::Program;
use crate::job::Kind;

/// The job was killed in step number `last`. Returns a model of what the file turns out to hold.
pub fn judge(file: &Rc<File>, program: &Program, last: usize) -> Model {
    let commit = program.steps[..last].iter().rposition(|(step, _)| step.commits()).unwrap_or(0);
    let ((_, old), (step, latest)) = (&program.steps[commit], &program.steps[last]);
    let new = if step.commits() { latest } else { old };
    let mut written = BTreeSet::new();
    for part in program.steps[commit..=last].iter().flat_map(|(step, _)| step.written()) {
        written.extend(part.selection.points().into_iter().zip(part.values.iter().copied()));
    }

    let mut found = Model { counter: latest.counter, ..Model::default() };
    for (id, groups) in links(file) {
        // A commit that deletes a dataset stores its last changes before it removes the link.
        let since = program.steps[commit..=last].iter().filter(|_| step.commits());
        let versions = [old.datasets.get(&id), since.rev().find_map(|(_, model)| model.datasets.get(&id))];
        let known = versions.iter().flatten().next().unwrap_or_else(|| panic!("dataset {id} was never committed"));
        let (shape, linked) = (known.shape, [old, new].map(|model| model.datasets.get(&id)));
        let was_in = |group| linked.iter().flatten().any(|version| version.groups.contains(group));
        assert!(groups.iter().all(was_in), "dataset {id} is in {groups:?}");
        let data = Data::observe(file, id, shape, groups);
        let excused = |at, value| match shape.kind {
            Kind::Contiguous | Kind::Chunked => written.contains(&(at, value)),
            Kind::Filtered => versions[1].is_some_and(|new| new.value(at) == value),
            Kind::Compact => false,
        };
        let differences = [
            versions[0].map(|old| data.difference(old, excused)),
            versions[1].map(|new| data.difference(new, |_, _| false)),
        ];
        assert!(differences.contains(&Some(None)), "dataset {id}, {shape:?}, is as of no commit: {differences:?}");
        found.datasets.insert(id, data);
    }
    for id in old.datasets.keys().filter(|id| new.datasets.contains_key(id)) {
        assert!(found.datasets.contains_key(id), "dataset {id} is in no group");
    }
    found
}
