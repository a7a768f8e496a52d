inlay_component(platform)
