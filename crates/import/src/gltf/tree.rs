//! The node hierarchy, flattened with parents before children.

use glam::{DAffine3, DMat4, DQuat, DVec3, DVec4};
use inei_scene::Node;

use super::json::Json;
use crate::{Error, error::Result, limits, limits::MemoryBudget};

/// One occurrence of a node in the hierarchy. A node with two parents, which glTF forbids, has two
/// instances.
#[derive(Clone, Copy)]
pub(super) struct NodeInstance<'a> {
    pub json: Json<'a>,
    pub parent: Option<u32>,
    /// Whether `KHR_node_visibility` hides the node or one of its ancestors.
    pub is_hidden: bool,
}

pub(super) struct NodeTree<'a> {
    /// The scene's instances come first. The others may still be used as joints.
    pub instances: Vec<NodeInstance<'a>>,
    pub scene_instance_count: usize,
    /// For each glTF node, its indices in `instances`.
    pub node_instance_indices: Vec<Vec<u32>>,
}

impl<'a> NodeTree<'a> {
    pub fn read(root: Json<'a>, budget: &MemoryBudget) -> Result<Self> {
        let nodes = root.get("nodes");
        let mut is_child = vec![false; nodes.len()];
        for child in nodes.iter_items().flat_map(|node| node.get("children").iter_items()) {
            is_child[child.resolve_required_index("nodes")?.entry_index()] = true;
        }
        let scene = root
            .get("scene")
            .resolve_index_or_warn("scenes")
            .unwrap_or(root.get("scenes").get_item(0));
        let scene_roots = scene
            .get("nodes")
            .iter_items()
            .map(|reference| reference.resolve_required_index("nodes"));
        let scene_roots = if scene.exists() {
            scene_roots.collect::<Result<_>>()?
        } else {
            nodes.iter_items().collect()
        };

        let mut tree = Self {
            instances: Vec::new(),
            scene_instance_count: 0,
            node_instance_indices: vec![vec![]; nodes.len()],
        };
        tree.add_roots(scene_roots, &is_child, budget)?;
        tree.scene_instance_count = tree.instances.len();
        tree.add_roots(nodes.iter_items().collect(), &is_child, budget)?;
        Ok(tree)
    }

    /// Adds the subtree of each of `roots` that has no instance yet. Some exporters list child
    /// nodes as roots, so those are visited last and are normally added through their parents.
    fn add_roots(
        &mut self,
        roots: Vec<Json<'a>>,
        is_child: &[bool],
        budget: &MemoryBudget,
    ) -> Result<()> {
        let mut is_ancestor = vec![false; is_child.len()];
        let (children, true_roots): (Vec<_>, Vec<_>) =
            roots.into_iter().partition(|root| is_child[root.entry_index()]);
        for root in true_roots.into_iter().chain(children) {
            if self.node_instance_indices[root.entry_index()].is_empty() {
                self.add_subtree(root, &mut is_ancestor, budget)?;
            }
        }
        Ok(())
    }

    fn add_subtree(
        &mut self,
        root: Json<'a>,
        is_ancestor: &mut [bool],
        budget: &MemoryBudget,
    ) -> Result<()> {
        // The depth-first traversal stack: each ancestor and its unvisited children.
        let mut stack = Vec::new();
        let mut next = Some(root);
        loop {
            if let Some(json) = next {
                if std::mem::replace(&mut is_ancestor[json.entry_index()], true) {
                    return Err(json.create_error("is its own ancestor: the nodes form a cycle"));
                }
                if self.instances.len() == limits::NODES {
                    let cause = format!("it has more nodes than the limit of {}", limits::NODES);
                    return Err(Error::too_large(budget.path, cause));
                }
                budget.reserve(1, size_of::<(NodeInstance, Node)>() + json.name().len())?;
                let instance_index = self.instances.len() as u32;
                let parent: Option<u32> = stack.last().map(|&(parent, _)| parent);
                let is_hidden = json.get_extension("KHR_node_visibility").get("visible").is_false()
                    || parent.is_some_and(|parent| self.instances[parent as usize].is_hidden);
                self.instances.push(NodeInstance { json, parent, is_hidden });
                self.node_instance_indices[json.entry_index()].push(instance_index);
                stack.push((instance_index, json.get("children").iter_items()));
            }
            let Some((instance_index, children)) = stack.last_mut() else { return Ok(()) };
            next =
                children.next().map(|child| child.resolve_required_index("nodes")).transpose()?;
            if next.is_none() {
                is_ancestor[self.instances[*instance_index as usize].json.entry_index()] = false;
                stack.pop();
            }
        }
    }

    /// Iterates over the scene's node instances and their indices.
    pub fn iter_scene_nodes(&self) -> impl Iterator<Item = (u32, Json<'a>)> {
        (0..).zip(self.instances[..self.scene_instance_count].iter().map(|instance| instance.json))
    }

    /// Iterates over the scene's node instances whose meshes and lights are not hidden. Cameras are
    /// never hidden.
    pub fn visible(&self) -> impl Iterator<Item = (u32, Json<'a>)> {
        self.iter_scene_nodes().filter(|&(index, _)| !self.instances[index as usize].is_hidden)
    }
}

impl NodeInstance<'_> {
    /// Returns the node in its rest pose. If `is_animated`, a `matrix` is decomposed into TRS so
    /// that tracks can override its components.
    pub fn to_node(self, is_animated: bool) -> Node {
        let json = self.json;
        let node = Node { name: json.name().to_owned(), parent: self.parent, ..Node::default() };
        let matrix = to_affine(&json.get("matrix").numbers_or(DMat4::IDENTITY.to_cols_array()));
        let (scale, rotation, translation) = match Some(matrix).filter(|&m| m != DAffine3::IDENTITY)
        {
            Some(matrix) if is_animated && matrix.matrix3.determinant().is_normal() => {
                matrix.to_scale_rotation_translation()
            }
            Some(matrix) => return Node { matrix, ..node },
            None => (
                DVec3::from(json.get("scale").numbers_or(node.scale.into())),
                DQuat::from_array(json.get("rotation").numbers_or(node.rotation.to_array())),
                DVec3::from(json.get("translation").numbers_or(node.translation.into())),
            ),
        };
        Node { scale, rotation: normalize_rotation(rotation.into()), translation, ..node }
    }
}

pub(super) fn to_affine(columns: &[f64; 16]) -> DAffine3 {
    DAffine3::from_mat4(DMat4::from_cols_array(columns))
}

pub(super) fn normalize_rotation(xyzw: DVec4) -> DQuat {
    DQuat::from_vec4(xyzw.normalize_or(DVec4::W))
}
