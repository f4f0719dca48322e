"""What users do to their graphs. Each function changes a seeded builder export, and keeps it valid."""

import numpy as np
from onnx import helper


def pick(rng, items):
    items = list(items)
    return items[rng.integers(len(items))]


def nodes_of(model, *operators):
    return [node for node in model.graph.node if node.op_type in operators]


def fresh_name(rng):
    return f"user{rng.integers(1 << 40)}"


def inner_values(model):
    """Those that follow from the tokens."""
    values = [
        next(
            node
            for node in model.graph.node
            if "input_ids" in node.input and node.op_type.startswith("Gather")
        ).output[0]
    ]
    for node in model.graph.node:
        if node.op_type != "Shape" and set(node.input) & set(values):
            values += [name for name in node.output if name]
    return [name for name in values if name not in [each.name for each in model.graph.output]]


def untyped(name):
    return helper.make_empty_tensor_value_info(name)


def as_output(model, value, name):
    if value not in [each.name for each in model.graph.output]:
        model.graph.output.append(untyped(value))


def with_second_reader(model, value, name):
    model.graph.output.append(untyped(model.add("Abs", name, [value])))


def read_in_a_branch(model, value, name):
    branches = {
        f"{side}_branch": helper.make_graph(
            [helper.make_node("Abs", [value], [name + side])], side, [], [untyped(name + side)]
        )
        for side in ("then", "else")
    }
    model.graph.output.append(
        untyped(model.add("If", name, [model.put(f"{name}.flag", np.array(True))], **branches))
    )


WATCHERS = [as_output, with_second_reader, read_in_a_branch]


def watched_value(model, rng):
    pick(rng, WATCHERS)(model, pick(rng, inner_values(model)), fresh_name(rng))


def sizes_of(node):
    return sorted((each.name, each.i) for each in node.attribute)


def shared_weights(model, rng):
    """Between two matmuls of one size, in one layer or in two: all operands, or just some."""
    matmuls = nodes_of(model, "MatMulNBits")
    pairs = [(a, b) for a in matmuls for b in matmuls if a is not b and sizes_of(a) == sizes_of(b)]
    for first, second in [pick(rng, pairs) for _ in range(3 * bool(pairs))]:
        count = pick(rng, [2, min(len(first.input), len(second.input))])
        second.input[1:count] = first.input[1:count]


def shared_gains(model, rng):
    first, *others = nodes_of(model, "SkipSimplifiedLayerNormalization")
    for norm in others:
        norm.input[2] = first.input[2]


def some_initializers(model, rng):
    share = pick(rng, [0.1, 0.5, 1])
    given = [each.name for each in model.graph.input]
    return [
        each for each in model.graph.initializer if each.name not in given and rng.random() < share
    ]


def initializers_as_inputs(model, rng):
    for each in some_initializers(model, rng):
        model.graph.input.append(
            helper.make_tensor_value_info(each.name, each.data_type, each.dims)
        )


def weights_in_nodes(model, rng):
    for each in some_initializers(model, rng):
        model.graph.node.insert(0, helper.make_node("Constant", [], [each.name], value=each))
        model.graph.initializer.remove(each)


def unnamed_nodes(model, rng):
    for node in model.graph.node:
        node.name = ""


def repeated_names(model, rng):
    for node in model.graph.node:
        node.name = pick(rng, ["a", "a_1", "", "MatMulNBits"])


def names_like_npucs(model, rng):
    stems = [
        f"layers.{i}.{role}"
        for i in range(3)
        for role in ("gqo", "ssmlp", "qkv_proj", "qkv_concat")
    ]
    endings = [
        "",
        "_1",
        ".output",
        ".packed",
        ".empty",
        ".quants",
        ".scales",
        ".zero_points",
        ".bias",
        ".bf16",
    ]
    fixed = {each.name for each in (*model.graph.input, *model.graph.output)}
    fixed |= {
        name
        for node in nodes_of(model, "If")
        for each in node.attribute
        for name in each.g.node[0].input
    }
    old = [name for node in model.graph.node for name in node.output if name] + [
        each.name for each in model.graph.initializer
    ]
    free = sorted({stem + ending for stem in stems for ending in endings} - fixed - set(old))
    new = dict(
        zip(
            rng.permutation([name for name in old if name not in fixed]),
            map(str, rng.permutation(free)),
            strict=False,
        )
    )
    for node in model.graph.node:
        node.name = pick(rng, stems)
        for names in (node.input, node.output):
            names[:] = [new.get(name, name) for name in names]
    for each in model.graph.initializer:
        each.name = new.get(each.name, each.name)


def nodes_out_of_order(model, rng):
    nodes = [
        model.graph.node[int(i)].SerializeToString() for i in rng.permutation(len(model.graph.node))
    ]
    del model.graph.node[:]
    for each in nodes:
        model.graph.node.add().ParseFromString(each)


def other_epsilon(model, rng):
    norm = pick(
        rng, nodes_of(model, "SimplifiedLayerNormalization", "SkipSimplifiedLayerNormalization")
    )
    next(each for each in norm.attribute if each.name == "epsilon").f = 0.5


def bias_on_a_norm(model, rng):
    norm = pick(rng, nodes_of(model, "SkipSimplifiedLayerNormalization"))
    gain = model.array(norm.input[2])
    norm.input[3:] = [model.put(fresh_name(rng), rng.uniform(-1, 1, gain.shape).astype(gain.dtype))]


def behind(model, node, operator, operands=(), **options):
    """Puts a new node on the first output, which keeps its name."""
    inner = f"{node.output[0]}/{len(model.graph.node)}"
    place = list(model.graph.node).index(node) + 1
    model.graph.node.insert(
        place, helper.make_node(operator, [inner, *operands], [node.output[0]], inner, **options)
    )
    node.output[0] = inner
    return model.graph.node[place]


def addend(model, rng, matmul, shape):
    values = rng.uniform(-1, 1, shape).astype(model.array(matmul.input[2]).dtype)
    behind(model, matmul, "Add", [model.put(fresh_name(rng), values)])


def bias_on_a_matmul(model, rng):
    matmul = pick(rng, nodes_of(model, "MatMulNBits"))
    width = dict(sizes_of(matmul))["N"]
    addend(model, rng, matmul, pick(rng, [[width], [1, 1, width], [1], [], [1, 1, 1]]))


def addend_that_broadcasts(model, rng):
    """As many elements as a bias has, or a bias for each of several sequences."""
    head = nodes_of(model, "MatMulNBits")[-1]
    width = dict(sizes_of(head))["N"]
    addend(model, rng, head, pick(rng, [[width, 1, 1], [2, 1, width]]))
    model.graph.output[0].type.tensor_type.ClearField("shape")


def other_block_size(model, rng):
    matmul = pick(rng, nodes_of(model, "MatMulNBits")[:3])
    sizes = dict(sizes_of(matmul))
    block = pick(rng, {16, 32, 64, 128} - {sizes["block_size"]})
    shape = [sizes["N"], -(-sizes["K"] // block)]
    scales = model.array(matmul.input[2])
    matmul.input[1:] = [
        model.put(fresh_name(rng), rng.integers(0, 256, [*shape, block // 2], np.uint8)),
        model.put(fresh_name(rng), rng.choice(scales.ravel(), shape)),
    ]
    next(each for each in matmul.attribute if each.name == "block_size").i = block


def other_rotary_tables(model, rng):
    """For one rotation: Q's or K's, or a whole layer's."""
    node = pick(rng, nodes_of(model, "RotaryEmbedding") or nodes_of(model, "GroupQueryAttention"))
    slot = 3 if node.op_type == "RotaryEmbedding" else 8
    node.input[slot] = model.put(fresh_name(rng), -model.array(node.input[slot]))


def flat_scales(model, rng):
    for matmul in nodes_of(model, "MatMulNBits"):
        for slot in range(2, len(matmul.input)):
            if rng.random() < 0.5:
                matmul.input[slot] = model.put(
                    fresh_name(rng), model.array(matmul.input[slot]).ravel()
                )


def foreign_node(model, rng):
    behind(model, pick(rng, nodes_of(model, "MatMulNBits", "Mul", "GroupQueryAttention")), "Tanh")


# In an order in which they can be combined.
DISTURBANCES = [
    shared_weights, shared_gains, other_epsilon, bias_on_a_norm, other_block_size, other_rotary_tables,
    flat_scales, bias_on_a_matmul, addend_that_broadcasts, foreign_node, watched_value, initializers_as_inputs,
    weights_in_nodes, unnamed_nodes, repeated_names, names_like_npucs, nodes_out_of_order,
]  # fmt: skip
