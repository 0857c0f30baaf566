//! Naming the fields that a correction changed, for a game that has asked to hear.

use super::proxy::Proxy;
use super::timeline::Timeline;
use crate::ids::AnyRef;

#[derive(Debug)]
pub(crate) struct Misprediction {
    pub(crate) actor: AnyRef,
    pub(crate) fields: Vec<String>,
}

impl Misprediction {
    /// Compares a timeline's prediction with the one that its last confirmation replaced.
    pub(super) fn find(proxy: &Proxy<'_>, timeline: &Timeline) -> Self {
        let states = [timeline.previous_state(), timeline.predicted_state()];
        let wrong = proxy.layout.properties().into_iter().filter(|property| {
            let leaves = property.field.node.leaves.clone();
            proxy.differ_as_sent(states, timeline.written_leaves_in(proxy.layout, leaves))
        });
        let fields = wrong.map(|property| property.path).collect();
        Self { actor: proxy.world.any_ref(proxy.index), fields }
    }
}
