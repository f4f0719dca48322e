"""The weight header's messages for the protobuf package, from their published field numbers."""

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

Field = descriptor_pb2.FieldDescriptorProto
MESSAGES = {
    "Tensor": "offset:uint64 size:uint64 shape:*int64 data_type:int32",
    "Operator": "op_type:string data:*Tensor",
    "OpMetadata": "max_npu_buffer_size:uint64 first:string last:string",
    "Layer": "offset:uint64 size:uint64 operators:*string",
    "ExternalData": "filename:string npu:bool gpu:bool embedding:bool qmoe:bool",
    "OperatorEntry": "key:string value:Operator",
    "MetadataEntry": "key:string value:OpMetadata",
    "Header": "operators:*OperatorEntry op_metadata:*MetadataEntry layers:*Layer "
    "external_data:ExternalData",
}


def header_class():
    file = descriptor_pb2.FileDescriptorProto(name="header.proto", syntax="proto3")
    for message_name, fields in MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for number, (name, kind) in enumerate((each.split(":") for each in fields.split()), 1):
            label = Field.LABEL_REPEATED if kind.startswith("*") else Field.LABEL_OPTIONAL
            field = message.field.add(name=name, number=number, label=label)
            if kind.lstrip("*") in MESSAGES:
                field.type_name = kind.lstrip("*")
            else:
                field.type = getattr(Field, f"TYPE_{kind.lstrip('*').upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Header"))


Header = header_class()
