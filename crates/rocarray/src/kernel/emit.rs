//! Writes the two headers that make a file of `kernels` the kernel for one recipe.

use super::recipe::{Access, Function, Kernel, Recipe, Role, Side, Sorted};
use crate::expr::{Node, Op};
use crate::operand::Kind;
use crate::scalar::Type;

/// `settings.h`: the constants and types that every other header may use.
pub(super) fn settings(recipe: &Recipe) -> String {
    let (wave, geometry) = (recipe.wave.lanes(), recipe.geometry);
    let storage =
        (recipe.passing.room()).map_or("const u64 *at".into(), |it| format!("u64 at[{it}]"));
    let particular = match recipe.kernel {
        Kernel::ReduceRows { is_commutative } => {
            format!("constexpr bool IS_COMMUTATIVE = {is_commutative};")
        }
        Kernel::Transpose { side } => format!("constexpr u32 SIDE = {side};"),
        Kernel::CheckIndices { index } | Kernel::Gather { index } | Kernel::Scatter { index } => {
            format!("using Index = {index};")
        }
        Kernel::SortShort(Sorted { key, payload })
        | Kernel::SortTile(Sorted { key, payload })
        | Kernel::SortCount(Sorted { key, payload })
        | Kernel::SortPass(Sorted { key, payload })
        | Kernel::TopK(Sorted { key, payload }) => format!(
            "using Key = {key};\nusing Payload = {};\nconstexpr bool HAS_PAYLOAD = {};",
            payload.unwrap_or(Type::U8),
            payload.is_some(),
        ),
        Kernel::Map | Kernel::ReduceColumns | Kernel::Scan | Kernel::Select | Kernel::Histogram => {
            String::new()
        }
    };
    format!(
        "constexpr u32 WAVE = {wave}, THREADS = {}, ITEMS = {}, PACK = {};\n\
         struct Words {{\n    {storage};\n    DEVICE u64 operator[](u32 index) const {{ return at[index]; }}\n}};\n\
         {particular}\n",
        geometry.threads, geometry.items, geometry.pack,
    )
}

/// `call.h`: the arrays, and the traced functions.
pub(super) fn call(recipe: &Recipe) -> String {
    let mut lines = vec![
        "#pragma once".to_owned(),
        "#include \"operands.h\"".to_owned(),
    ];
    for side in [Side::Inputs, Side::Outputs, Side::Rejects] {
        let accesses = recipe.accesses.iter().filter(|access| access.side == side);
        let arrays = list(accesses.enumerate().map(array));
        lines.push(format!("using {side:?} = Operands<{arrays}>;"));
    }
    let mut nodes = &recipe.nodes[..];
    for function in &recipe.functions {
        let (own, rest) = nodes.split_at(function.nodes as usize);
        define(function, own, &mut lines);
        nodes = rest;
    }
    lines.join("\n") + "\n"
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

fn array((field, access): (usize, &Access)) -> String {
    let Access { ty, word, .. } = access;
    let layout = match access.rank {
        0 => "Dense".to_owned(),
        rank => format!("Strided<{}, {rank}>", word + 1),
    };
    match access.kind {
        Kind::Buffer => format!("Buffer<{field}, {ty}, {word}, {layout}>"),
        Kind::Lagging => format!("Buffer<{field}, {ty}, {word}, Lagging<{layout}>>"),
        Kind::Counter | Kind::Endless => format!("Counter<{field}, {ty}, {word}, {layout}>"),
    }
}

fn define(function: &Function, nodes: &[Node], lines: &mut Vec<String>) {
    const POSITION: &str = "Record<Field<0, u64>>";
    let (name, result, parameters): (_, _, &[_]) = match function.role {
        Role::Compute => ("compute", "Value", &["Inputs::Item"]),
        Role::Identity => ("identity", "State", &[]),
        Role::Start => ("start", "State", &["Value", POSITION]),
        Role::Combine => ("combine", "State", &["State", "State"]),
        Role::Finish => ("finish", "Result", &["State", POSITION]),
    };
    let returns = nodes.iter().filter(|node| node.op == Op::Return);
    let fields = (returns.clone().zip(0..)).map(|(node, at)| format!("Field<{at}, {}>", node.ty));
    lines.push(format!("using {result} = Record<{}>;", list(fields)));

    let parameters = (parameters.iter().zip(0..)).map(|(ty, at)| format!(", const {ty} &x{at}"));
    let parameters: String = parameters.collect();
    lines.push(format!(
        "DEVICE {result} {name}(const Words &words{parameters}) {{"
    ));
    for (node, index) in nodes.iter().zip(0..).filter(|it| it.0.op != Op::Return) {
        let value = value(node, function.word);
        lines.push(format!("    const {} v{index} = {value};", node.ty));
    }
    let results = list(returns.map(|node| format!("{{v{}}}", node.operands[0])));
    lines.push(format!("    return {{{results}}};\n}}"));
}

fn value(node: &Node, first_word: u32) -> String {
    let (ty, [a, b, c]) = (node.ty, node.operands);
    if let Some(callee) = node.op.callee() {
        let operands = node.operands[..callee.arity].iter();
        let (name, operands) = (
            callee.name,
            list(operands.map(|it| format!("widen(v{it})"))),
        );
        return match (callee.is_own, ty) {
            (true, _) => format!("{ty}(op::{name}({operands}))"),
            (false, Type::F64) => format!("{name}({operands})"),
            (false, _) => format!("{ty}({name}f({operands}))"),
        };
    }
    match node.op {
        Op::Parameter => format!("get<{b}>(x{a})"),
        Op::Constant => format!("from_word<{ty}>(0x{b:x}{a:08x}ull)"),
        Op::Scalar => format!("from_word<{ty}>(words[{}])", first_word + a),
        Op::Cast => format!("op::cast<{ty}>(widen(v{a}))"),
        Op::Reinterpret => format!("bit_cast<{ty}>(v{a})"),
        Op::Select => format!("v{a} ? {ty}(v{b}) : {ty}(v{c})"),
        other => unreachable!("{other:?} has no value of its own"),
    }
}
