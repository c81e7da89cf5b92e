package model

// EnvParams gives variables as users are shown them: secrets are masked, and one that is unset is null.
func EnvParams(env []EnvVar) Params {
	var params Params
	for _, v := range env {
		param := Param{Name: v.Name}
		if !v.Unset {
			param.Value = ValueOf(v.Value.String())
		}
		params = append(params, param)
	}
	return params
}

// EnvFromParams reads back what [EnvParams] gave.
func EnvFromParams(params Params) []EnvVar {
	var env []EnvVar
	for _, p := range params {
		env = append(env, EnvVar{Name: p.Name, Value: Literal(p.Value.String()), Unset: p.Value == ""})
	}
	return env
}
