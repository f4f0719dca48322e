npuc_library(target_openvino npuc_targets PRIVATE PCRE2::8BIT pugixml::pugixml)
