//! Adding a parcel's actors to a running world. That is only read until the whole parcel has proved good.

use super::actors::ActorReader;
use super::document;
use super::header::Header;
use super::staging::Staging;
use crate::collections::Map;
use crate::ids::{ActorIndex, AnyRef, ClientId};
use crate::json::Fault;
use crate::row::Mode;
use crate::save::FORMAT;
use crate::save::options::Hook;
use crate::save::packing::scratch_rows;
use crate::world::{Entry, Owner, World};

/// Gives the actors in the order of their ids, or why none was added.
pub(crate) fn import_parcel(
    world: &mut World,
    text: &str,
    player: Option<ClientId>,
    hook: Option<&mut Hook<'_>>,
) -> Result<Vec<AnyRef>, String> {
    let mut staging = read(world, text, hook)?;
    check(&staging, world)?;
    // The parcel's own world forgets each owner that it lacks, and that may be here.
    let owners = staging.owners.iter().copied().collect::<Map<_, _>>();
    staging.link_owners().map_err(|fault| describe(&fault))?;

    // Nothing fails from here on. Owners go first, since a chain takes quadratic time to build from its bottom.
    let from = &staging.world;
    let tops: Vec<_> =
        from.entries().keys().filter(|it| from.rules(*it).parent.is_none()).collect();
    let mut added = Vec::new();
    let mut rows = scratch_rows(world.protocol());
    for staged in from.with_possessions(&tops) {
        let entry = from.entry(staged);
        let row = &mut rows[entry.type_index];
        from.store(staged, row.all_mut(), Mode::SAVE);
        let new = Entry::new(entry.id, entry.type_index).local_if(entry.is_local());
        let Some(index) = world.add_from_row(new, row.all(), Mode::SAVE, *from.rules(staged))
        else {
            continue;
        };
        give_owner(world, index, owners.get(&staged).copied());
        for (client, is_shown) in from.audience().overrides_of(staged).into_iter().flatten() {
            world.set_override(index, *client, Some(*is_shown));
        }
        world.set_unknown_parts(entry.id, staging.unknown.parts.remove(&entry.id));
        added.push(index);
    }
    for &index in &added {
        if world.type_of(index).options.can_attach {
            world.link_after_move(index);
        }
    }
    // Only an id from this server's own range has an effect, and only if it has started from an older save.
    let ids = from.entries().iter().map(|entry| entry.id);
    for id in ids.chain(staging.references.iter().map(|(_, target)| *target)) {
        world.raise_next_id(id.0.saturating_add(1));
    }
    if let Some(player) = player {
        let mut groups: Vec<_> = from.audience().groups_of(player).collect();
        groups.sort_unstable();
        world.replace_groups(player, &groups);
    }
    let mut actors: Vec<_> = added.into_iter().map(|index| world.any_ref(index)).collect();
    actors.sort_unstable();
    Ok(actors)
}

fn describe(fault: &Fault) -> String {
    format!(
        "the parcel is not valid at `{}`: {}",
        fault.path.trim_start_matches('.'),
        fault.message
    )
}

fn read(world: &World, text: &str, hook: Option<&mut Hook<'_>>) -> Result<Staging, String> {
    let header = Header::read(text).map_err(|fault| describe(&fault))?;
    let supported = world.protocol().save_version();
    if header.format > FORMAT {
        return Err("the parcel is from a later release of onrep; update this server".into());
    }
    if header.version > supported {
        return Err(format!(
            "the parcel has save version {}, and this server has {supported}; update this server",
            header.version
        ));
    }
    let mut staging = Staging::new(world, header.version);
    let mut actors = ActorReader::new(world, header, hook.filter(|_| header.version < supported));
    document::read(text, header, &mut actors, &mut staging, &mut drop)
        .and_then(|()| staging.claim_ids(text))
        .map_err(|fault| describe(&fault))?;
    Ok(staging)
}

fn check(staging: &Staging, world: &World) -> Result<(), String> {
    if let Some(name) = staging.report.unknown_types.keys().next() {
        return Err(format!("this server has no type `{name}`; update it"));
    }
    for Entry { id, .. } in staging.world.entries() {
        if id.is_level() {
            return Err("the parcel has a level actor; remove it".into());
        }
        if world.index_of(*id).is_some() || world.unknown().actors.contains_key(id) {
            return Err(format!(
                "this server already has actor {}; check that no two servers share a number or a save, and that none has started from an old one",
                id.0
            ));
        }
    }
    Ok(())
}

/// An actor whose owner is not here has none.
fn give_owner(world: &mut World, index: ActorIndex, owner: Option<Owner>) {
    if let Some(parent) = world.parent_for(owner).ok().filter(|_| owner.is_some()) {
        world.attach_to_owner(index, owner, parent);
    }
}
