npuc_library(target_openvino npuc_targets PRIVATE pugixml::pugixml)
