inlay_component(storage PkgConfig::INLAY_LZF)
